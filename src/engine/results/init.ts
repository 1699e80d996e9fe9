import { dirname } from "node:path";
import { structuredPatch } from "diff";
import type { InitOutcome } from "../../migrate/init.ts";
import type { Note } from "../../migrate/notes.ts";
import { commandLines } from "../../migrate/packages/makers.ts";
import type { FileChange } from "../../migrate/write/file-changes.ts";
import { workingFolder } from "../../system/context.ts";
import { displayPath, relativePath } from "../../system/files/paths.ts";
import { listSome } from "../../system/text.ts";
import { commandLine, firstPlanCommand } from "../../terraform/next-steps.ts";
import { withDetails } from "./details.ts";

export interface InitFile {
  file: string;
  status: "created" | "updated" | "removed";
  /** False if it takes `write`. */
  written: boolean;
  diff: string;
}

export interface InitNote {
  file: string;
  line: number;
  address: string;
  reason: string;
  fix: string | null;
}

/** A function or layer, or a call of a remote module that looks like one. */
export interface InitFunction {
  address: string;
  file: string;
  line: number;
  /** `external`: Terraform packages no local code for it. */
  status: "migrated" | "external" | "remaining";
  /** Null unless it is migrated and all its instances share one package. */
  package: string | null;
  reason: string | null;
}

interface InitPaths {
  config: string;
  files: InitFile[];
  functions: InitFunction[];
  /** What could not be migrated. */
  remaining: InitNote[];
  notes: InitNote[];
}

/** Paths start at the workspace. */
export interface InitResult extends InitPaths {
  /** `from` has the addresses of the Terraform blocks that a package stands for. */
  packages: Record<string, { status: "created" | "unchanged"; from: string[] }>;
  bucket: { name: string; region: string; created: boolean } | null;
  /** The same paths from the working folder, and the commands to suggest. `plan` needs a package in the config. */
  readonly details: InitPaths & {
    commands: { init: string; build: string; plan: string | undefined };
    /** What is to be done by hand before `init --write`, and before `plan`. */
    first: { write: string | undefined; plan: string | undefined };
  };
}

export function initResult(outcome: InitOutcome): InitResult {
  const { configFile, packages, bucket, stack, workspace } = outcome;
  const { config, ...paths } = pathsOf(outcome, (path) => relativePath(dirname(configFile), path));
  const document = {
    config,
    packages: Object.fromEntries(
      packages.map(({ name, isNew, from }) => [name, { status: isNew ? "created" : "unchanged", from } as const]),
    ),
    ...paths,
    bucket: bucket ? { name: bucket.bucket, region: bucket.region, created: bucket.isNew } : null,
  };
  const makers = commandLines(
    outcome.missing.flatMap(({ maker }) => maker?.command ?? []),
    workingFolder(),
  );
  const commands = {
    init: commandLine("init", { stack: null, configFile }),
    build: commandLine("build", { stack, configFile }),
    plan: workspace && [...makers, firstPlanCommand(workspace)].join(" && "),
  };
  const { uncommitted } = outcome;
  const first = { write: uncommitted[0] && `commit ${listSome(uncommitted)}`, plan: stepsByHand(outcome) };
  return withDetails(document, { ...pathsOf(outcome, displayPath), commands, first });
}

function stepsByHand({ missing, notes }: InitOutcome): string | undefined {
  const unmade = missing.filter(({ maker }) => !maker?.command);
  const files = [...new Set(unmade.flatMap(({ maker }) => (maker ? displayPath(maker.file) : [])))];
  const how = files.length > 0 ? `see ${listSome(files, 2)}` : "as you did for Terraform";
  const stops = [...new Set(notes.flatMap(({ stopsBuild, address }) => (stopsBuild ? address : [])))];
  const steps = [
    unmade.length > 0 && `create ${listSome(unmade.map(({ path }) => displayPath(path)))} (${how})`,
    stops.length > 0 && `follow the fix in the note on ${listSome(stops)}`,
  ];
  return steps.filter(Boolean).join(", ") || undefined;
}

function pathsOf(outcome: InitOutcome, pathOf: (path: string) => string): InitPaths {
  const { configFile, written, proposed, remaining, notes } = outcome;
  const noteOf = ({ path, line, address, reason, fix }: Note): InitNote => ({
    file: pathOf(path),
    line,
    address,
    reason,
    fix: fix ?? null,
  });
  return {
    config: pathOf(configFile),
    files: [...written, ...proposed].map((change) => ({
      file: pathOf(change.path),
      status: change.before === undefined ? "created" : change.after === undefined ? "removed" : "updated",
      written: written.includes(change),
      diff: unifiedDiff(change, pathOf(change.path)),
    })),
    functions: outcome.functions.map(({ address, path, line, status, package: name = null, reason = null }) => ({
      address,
      file: pathOf(path),
      line,
      status,
      package: name,
      reason,
    })),
    remaining: remaining.map(noteOf),
    notes: notes.map(noteOf),
  };
}

function unifiedDiff({ before, after }: FileChange, name: string): string {
  const { hunks } = structuredPatch(name, name, before ?? "", after ?? "", "", "", { context: 3 });
  const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;
  return [
    `--- ${before === undefined ? "/dev/null" : `a/${name}`}`,
    `+++ ${after === undefined ? "/dev/null" : `b/${name}`}`,
    ...hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
      ...lines,
    ]),
    "",
  ].join("\n");
}
