import type { FileChanges } from "../../archive/manifest/changes.ts";
import type { TfvarsOutcome } from "../../releases/compare/outcome.ts";
import type { PackageReport, PackageStatus } from "../../releases/compare/package-report.ts";
import { displayPath, relativePath } from "../../files/paths.ts";
import { formatBytes, listSome } from "../../system/text.ts";
import { applyCommand, commandLine } from "../../terraform/next-steps.ts";
import { toEntry } from "../../tfvars/entry.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { paint, printable } from "../terminal.ts";

export const SIGNS: Record<PackageStatus, string> = { created: "+", updated: "~", removed: "-", unchanged: " " };
const COLORS = { created: paint.green, updated: paint.yellow, removed: paint.red, unchanged: paint.dim };

export function packageJson({ status, digest, artifact }: PackageReport, workspace: Workspace): object {
  return { status, digest: digest ?? null, artifact: artifact ? toEntry(artifact, workspace.terraform.dir) : null };
}

export function outcomeJson({ baseline, packages, release, tfvars }: TfvarsOutcome, workspace: Workspace): object {
  return {
    baseline: baseline?.source ?? null,
    release: release ?? null,
    output: relativePath(workspace.root, workspace.output),
    tfvars,
    packages: Object.fromEntries(packages.map((report) => [report.name, packageJson(report, workspace)])),
  };
}

/** "14.3 MB (+12 kB)" */
export function formatSize({ size, previousSize, artifact }: PackageReport): string {
  if (artifact?.kind === "image") return `image ${artifact.digest.slice(0, 12)}`;
  if (size === undefined) return "";
  const delta = size - (previousSize ?? size);
  return delta === 0 ? formatBytes(size) : `${formatBytes(size)} (${delta > 0 ? "+" : ""}${formatBytes(delta)})`;
}

/** A line for each package that changed, and one for all that did not. `more` adds to a package's line, or below it. */
export function formatPackages<Report extends PackageReport>(
  packages: readonly Report[],
  more: (report: Report) => string = ({ changes }) => (changes ? someChanges(changes) : ""),
): string {
  const changed = packages.filter(({ status }) => status !== "unchanged");
  const nameWidth = Math.max(0, ...changed.map(({ name }) => name.length));
  const sizeWidth = Math.max(0, ...changed.map((report) => formatSize(report).length));
  const lines = changed.map((report) => {
    const heading = COLORS[report.status](`${SIGNS[report.status]} ${printable(report.name).padEnd(nameWidth)}`);
    return `  ${heading}   ${formatSize(report).padEnd(sizeWidth)}   ${more(report)}`.trimEnd();
  });
  const unchanged = packages.length - changed.length;
  if (unchanged > 0) lines.push(paint.dim(`    ${unchanged} unchanged`));
  return lines.join("\n") || paint.dim("    no packages");
}

/** The packages, what became of tfvars, and what to do next. `up` is our own command that deploys them. */
export function formatOutcome(outcome: TfvarsOutcome, workspace: Workspace, up = "up"): string {
  const file = printable(displayPath(workspace.output));
  const took = `${process.uptime().toFixed(1)} s`;
  const lines = [formatPackages(outcome.packages), ""];
  if (outcome.tfvars === "stale") {
    lines.push(`${file} is stale. Next: ${printable(commandLine("build", workspace))}`);
  } else if (outcome.tfvars === "untouched") {
    lines.push(
      `Stored this shard in ${took}. Next, when every shard is done: ${printable(commandLine("build", workspace))}`,
    );
  } else {
    if (workspace.store.kind === "local")
      lines.push(paint.dim("The store is local: plan and apply must run on this machine."));
    const state = outcome.tfvars === "written" ? `Wrote ${file} in ${took}.` : `${file} is up to date.`;
    lines.push(`${state} Next: ${printable(applyCommand(workspace, up))}`);
  }
  return lines.join("\n");
}

function someChanges({ added, modified, removed }: FileChanges): string {
  return paint.dim(printable(listSome([...modified, ...added, ...removed])));
}
