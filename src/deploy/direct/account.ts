// What `deploy` shows before it asks.

import { qualifierOf } from "../../aws/lambda/arn.ts";
import { differingSettings } from "../../aws/lambda/settings.ts";
import type { PackageReport } from "../../releases/compare/package-report.ts";
import { FOREIGN } from "../../releases/running/configured.ts";
import { listSome } from "../../system/text.ts";
import { trafficOf } from "../../workspace/traffic.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Surveyed } from "./survey.ts";

export function describeChanges(
  all: readonly Surveyed[],
  reports: readonly PackageReport[],
  workspace: Workspace,
): string {
  const lines = all.flatMap((one) => [
    `  ~ ${one.arn}`,
    ...(one.setsCode ? [`      ${describeCode(one, reports)}`] : []),
    ...(one.shifts ? [`      ${describeShift(one)}`] : []),
  ]);
  const steps = all.flatMap(({ name, shifts }) =>
    shifts && !workspace.allowsDev ? (trafficOf(workspace, name)?.steps ?? []) : [],
  );
  const percents = [...new Set([...steps, 100])].sort((a, b) => a - b).map((percent) => `${percent}%`);
  const schedule = steps.length > 0 ? [`The aliases will go to ${percents.join(", then ")}.`] : [];
  return ["These functions will change:", ...lines, ...schedule].join("\n");
}

function describeCode({ name, digest }: Surveyed, reports: readonly PackageReport[]): string {
  if (digest === FOREIGN) return `the package ${name}, in place of code that no release has`;
  const { modified = [], added = [], removed = [] } = reports.find((report) => report.name === name)?.changes ?? {};
  const files = [...modified, ...added, ...removed];
  return `the package ${name}${files.length > 0 ? `: ${listSome(files, 5)}` : ""}`;
}

function describeShift({ shifted, latest }: Surveyed): string {
  const [main] = shifted?.shares ?? [];
  const settings = main?.code ? differingSettings(main.code, latest) : [];
  const brings = settings.length > 0 ? `, with today's ${listSome(settings, 10)}` : "";
  return `the alias ${qualifierOf(shifted?.arn ?? "")}: from version ${main?.version} to a new one${brings}`;
}
