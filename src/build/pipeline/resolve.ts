import type { PackageFile } from "../../archive/package-file.ts";
import { type BuildPlan, prepareBuild } from "../../builders/prepare.ts";
import { builderOf } from "../../builders/registry.ts";
import { fitsPin } from "../../store/records/pins.ts";
import type { WarningCode } from "../../system/codes.ts";
import type { Package, SourcePackage, ZipPackage } from "../../workspace/workspace.ts";
import { Job } from "./job.ts";
import { pendingIfNotThereYet } from "./pending.ts";
import { currentPin, deployedVersions } from "./pins.ts";
import type { Pipeline } from "./pipeline.ts";
import { noteInputs, recall } from "./recall.ts";
import { type FoundRecord, PackageRecords } from "./records.ts";
import { known, type Resolution } from "./resolution.ts";
import { withinBudget } from "./sizes.ts";
import type { Ticket } from "./throttle.ts";

export async function resolve(pkg: Package, pipeline: Pipeline, ticket: Ticket): Promise<Resolution> {
  try {
    if (pkg.kind === "image") {
      const { resolveImage } = await import("./image.ts");
      return await noteInputs(new Job(pkg, pipeline), resolveImage);
    }
    const recalled = await recall(pkg, pipeline);
    const resolution = recalled ?? (await noteInputs(new Job(pkg, pipeline), (job) => resolveZip(job, ticket)));
    return await withinBudget(pkg, resolution, pipeline);
  } catch (error) {
    if (!pipeline.acceptsMissing) throw error;
    return pendingIfNotThereYet(pkg, pipeline.store, error);
  }
}

async function resolveZip(job: Job, ticket: Ticket): Promise<Resolution> {
  const { steps, refresh } = job.pipeline;
  const plan = await ticket.run(() => prepare(job));
  const [record, pin] = await Promise.all([
    refresh ? undefined : steps.findRecord(job, plan),
    currentPin(job.pkg, job.pinKey, job.pipeline),
  ]);
  job.pin = pin;
  if (record && fitsPin(record.pin, pin)) return adopt(record, job);

  const { checkFiles, findPlace } = await import("./made.ts");
  const files = await ticket.runAndHold(() => steps.runBuilder(job, plan));
  const checked = await checkFiles(files, job, plan);
  return findPlace(checked, job, plan);
}

async function prepare(job: Job): Promise<BuildPlan> {
  const plan = await prepareBuild(job.pkg, job.context, job.inputs.reads);
  job.inputs = plan.inputs;
  job.pinKey = plan.pinning?.key;
  return plan;
}

export function findRecord(job: Job, plan: BuildPlan): Promise<FoundRecord | undefined> {
  return PackageRecords.of(job, plan).find();
}

function adopt({ artifact, needs, warnings, fingerprint, traced, store }: FoundRecord, job: Job): Resolution {
  const { pipeline, pkg } = job;
  for (const { code, message } of warnings) pipeline.contextFor(pkg.name).warn(code as WarningCode, message);
  if (traced) job.addTrace(traced);
  job.fingerprint = fingerprint;
  return known(artifact, { needs, fingerprint, elsewhere: store === pipeline.store ? undefined : store });
}

export async function runBuilder(job: Job, plan: BuildPlan): Promise<PackageFile[]> {
  job.warnedBeforeRun = job.warnings.length;
  if (job.pin) return plan.run({ versions: job.pin.versions, isGuess: false });
  return plan.run(plan.pinning && (await deployedVersions(job.pkg, plan.pinning, job.pipeline)));
}

export async function updateOutput(pkg: SourcePackage, pipeline: Pipeline, wasResolved: boolean): Promise<void> {
  const ordering = await builderOf(pkg)?.ordering?.();
  await ordering?.updateOutput(pkg, pipeline.contextFor(pkg.name), wasResolved);
  // An edit to its inputs makes the packages stale that take its output.
  if (!wasResolved) await noteInputs(new Job<ZipPackage>(pkg, pipeline), (job) => prepare(job).then(() => undefined));
}
