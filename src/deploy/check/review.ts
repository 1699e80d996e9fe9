import type { Host } from "../../system/progress.ts";
import { PlanEvaluator } from "../../terraform/configuration/evaluator.ts";
import { findPackageUses } from "../../terraform/package-use.ts";
import type { Plan } from "../../terraform/plan/plan.ts";
import { readTfvars } from "../../terraform/tfvars/file.ts";
import { givenArtifacts } from "../../terraform/tfvars/given-artifacts.ts";
import { withoutListing } from "../../workspace/functions.ts";
import { type IgnoredRule, isIgnored } from "../../workspace/ignored-rules.ts";
import { hasTraffic } from "../../workspace/traffic.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { readExpectations } from "./expectations.ts";
import type { Finding } from "./finding.ts";
import { findOldCode } from "./old-code.ts";
import { applyRules } from "./rules/index.ts";
import { findChangedSettings } from "./settings-changed.ts";

/** The flags that `check` and `up` share. */
export interface RuleOptions {
  /** Treat a warning like an error. */
  strict?: boolean | undefined;
  ignore?: readonly IgnoredRule[] | undefined;
  /** Let code come back that was rolled back, or that a later commit replaced. */
  allowOldCode?: boolean | undefined;
}

export interface Review {
  findings: Finding[];
  /** How many more there are, which a flag or the config leaves out. */
  ignored: number;
}

export interface ReviewOptions {
  workspace: Workspace | undefined;
  dir: string;
  ignore: readonly IgnoredRule[];
  /** tfvars was written a moment ago, so the sources need not be read again. */
  trustsTfvars: boolean;
  allowOldCode: boolean;
}

export async function reviewPlan(
  plan: Plan,
  options: ReviewOptions,
  host: Host,
): Promise<Review & { evaluator: PlanEvaluator }> {
  const { workspace, ignore } = options;
  const dir = plan.moduleCopy ?? options.dir;
  const artifacts = givenArtifacts(plan.json.variables?.lambda_artifacts?.value, dir);
  const written = workspace && readTfvars(workspace)?.artifacts;
  const all = artifacts ?? written;
  const given = all && workspace ? withoutListing(workspace, all) : all;
  const uses = findPackageUses(plan.resources, given ?? new Map());
  // A job that has only tfvars can still check a plan, if it does not ask whether the sources have changed.
  const needsNoSources =
    ignore.some(({ rule, address }) => rule === "stale-artifact" && address === undefined) &&
    uses.every(({ name, digest }) => written?.get(name)?.digest === digest);
  const trustsTfvars = options.trustsTfvars || needsNoSources;
  const names = new Set(uses.map(({ name }) => name));
  const expected = workspace && (await readExpectations(workspace, names, { trustsTfvars }, host));
  const evaluator = await PlanEvaluator.load(plan, dir);
  const settings = workspace && given ? await findChangedSettings(workspace, plan, given, host) : [];
  const traffic =
    workspace && given && hasTraffic(workspace)
      ? await (await import("./traffic.ts")).findTrafficFaults(workspace, { plan, evaluator, artifacts: given }, host)
      : [];
  const found = [
    ...settings.map((fault) => ({ rule: "settings-changed" as const, ...fault })),
    ...applyRules({ plan, evaluator, dir, artifacts, expected }),
    ...traffic,
  ];
  const findings = found.filter(({ rule, address }) => !isIgnored(ignore, rule, address));
  const oldCode = workspace && given && !options.allowOldCode ? await findOldCode(workspace, plan, given, host) : [];
  return { findings: [...oldCode, ...findings], ignored: found.length - findings.length, evaluator };
}

export function ignoredRules(workspace: Workspace | undefined, { ignore = [] }: RuleOptions): IgnoredRule[] {
  return [...(workspace?.ignoredRules ?? []), ...ignore];
}
