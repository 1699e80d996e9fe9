// A package whose saved reads are untouched needs no builder: only the store's record.

import { savedReadsOf } from "../../archive/reads/saved.ts";
import type { SavedInputs, Shortcut } from "../../builders/last-build/saved-inputs.ts";
import { fitsPin } from "../../store/records/pins.ts";
import type { WarningCode } from "../../system/codes.ts";
import { currentEnv } from "../../system/context.ts";
import { sha256 } from "../../system/hash.ts";
import { installationStamp } from "../../system/installation.ts";
import { oncePer } from "../../system/memo.ts";
import type { Package, Workspace, ZipPackage } from "../../workspace/workspace.ts";
import { lookUpFingerprint } from "./fingerprint.ts";
import type { Job } from "./job.ts";
import { currentPin } from "./pins.ts";
import type { Pipeline } from "./pipeline.ts";
import { known, type Resolution } from "./resolution.ts";

/** A shell changes these from one command to the next, and no builder reads them. */
const OF_THE_SHELL = new Set(["_", "PWD", "OLDPWD", "SHLVL"]);

const settingsOf = oncePer((workspace: Workspace): string => {
  const variables = Object.entries(currentEnv()).filter(([name]) => !OF_THE_SHELL.has(name));
  return sha256(JSON.stringify([installationStamp(), workspace.root, workspace.config, variables.sort()]));
});

/** What the last build made of the package, if nothing that it depends on has been touched, and the store still has it. */
export async function recall(pkg: ZipPackage, pipeline: Pipeline): Promise<Resolution | undefined> {
  const { name } = pkg;
  const { store, checker, workspace } = pipeline;
  const last = pipeline.refresh ? undefined : pipeline.lastBuild?.packages.get(name);
  if (last?.shortcut === undefined || last.shortcut.settings !== settingsOf(workspace)) return undefined;
  if (!last.reads.every((read) => checker.isUntouched(read))) return undefined;

  const { fingerprint, shortcut } = last;
  const { listed, pinKey } = shortcut;
  const [record, pin] = await Promise.all([
    listed ? undefined : lookUpFingerprint(store, name, fingerprint as string),
    currentPin(pkg, pinKey, pipeline),
  ]);
  const artifact = listed
    ? await store.findArtifact(name, listed.digest, pipeline.knownVersions?.get(name))
    : record?.artifact;
  if (artifact === undefined || !fitsPin(record?.pin, pin)) return undefined;
  const { warn } = pipeline.contextFor(name);
  for (const { code, message } of [...shortcut.warnings, ...(record?.warnings ?? [])])
    warn(code as WarningCode, message);
  pipeline.inputs.set(name, last);
  return known(artifact, { needs: (listed ?? record)?.needs ?? [], fingerprint });
}

/** Runs `work`, and notes what the package has read, also if it fails. */
export async function noteInputs<Pkg extends Package, Result extends Resolution | undefined>(
  job: Job<Pkg>,
  work: (job: Job<Pkg>) => Promise<Result>,
): Promise<Result> {
  const { pkg, pipeline } = job;
  const saved = (): SavedInputs => {
    const { reads, gaps, output } = job.inputs;
    return { fingerprint: job.fingerprint, reads: savedReadsOf(reads, pipeline.workspace.stateDir), gaps, output };
  };
  const resolution = await work(job).catch((error) => {
    pipeline.inputs.set(pkg.name, saved());
    throw error;
  });
  const now = saved();
  const hasRun = job.warnedBeforeRun !== undefined && job.inputs.values !== undefined;
  const reason = hasRun
    ? (await import("../../builders/last-build/reason.ts")).reasonToRun(
        pkg,
        now,
        pipeline.lastBuild?.packages.get(pkg.name),
        pipeline,
      )
    : undefined;
  pipeline.inputs.set(pkg.name, { ...now, reason, shortcut: resolution && shortcutOf(job, resolution) });
  return resolution;
}

function shortcutOf(job: Job<Package>, { digest, needs }: Resolution): Shortcut | undefined {
  const { inputs, warnings, pkg, pipeline } = job;
  if (pkg.kind === "image" || inputs.gaps.length > 0 || !inputs.reads.isRepeatable) return undefined;
  const settings = settingsOf(pipeline.workspace);
  return job.fingerprint === undefined
    ? { settings, warnings, listed: { digest, needs } }
    : { settings, warnings: warnings.slice(0, job.warnedBeforeRun), pinKey: job.pinKey };
}
