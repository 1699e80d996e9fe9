// What becomes of a builder's files: they are checked, and given their place in the store.

import type { InspectedFile } from "../../archive/manifest/inspector.ts";
import type { Manifest } from "../../archive/manifest/manifest.ts";
import type { PackageFile } from "../../archive/package-file.ts";
import { Readings } from "../../archive/readings.ts";
import { changesBetween, type Read, savedReadsOf } from "../../archive/reads/saved.ts";
import type { Inputs } from "../../builders/builder.ts";
import { dependenciesIn } from "../../builders/contents/find.ts";
import { withoutOutput } from "../../builders/last-build/reason.ts";
import { type BuildPlan, prepareBuild } from "../../builders/prepare.ts";
import type { Traced } from "../../builders/trace.ts";
import { examine } from "../../starts/examine.ts";
import { checkLayerContent } from "../../starts/layer-content.ts";
import { checkHandlerFile, checkLayerLayout, checkRunnable, checkSize } from "../../starts/package-checks.ts";
import type { Need } from "../../store/records/fingerprints.ts";
import { fitsPin } from "../../store/records/pins.ts";
import { displayPath } from "../../system/files/paths.ts";
import { listSome, quote } from "../../system/text.ts";
import { fingerprintOf } from "./fingerprint.ts";
import type { Job } from "./job.ts";
import { PackageRecords } from "./records.ts";
import { known, type Resolution } from "./resolution.ts";

interface Checked {
  manifest: Manifest<InspectedFile>;
  needs: Need[];
}

/** Refuses files that would not start. */
export async function checkFiles(
  files: PackageFile[],
  { pkg, context, pipeline }: Job,
  plan: BuildPlan,
): Promise<Checked> {
  if (!pipeline.acceptsAnySize) checkSize(files);
  const manifest = await context.inspector.manifestOf(files);
  checkLayerContent(files, pkg);
  checkRunnable(manifest.entries, pkg.target, pkg.foreignBinaries);
  const ofLayer = checkHandlerFile(manifest.entries, pkg);
  if (!context.allows("runtime-needed")) checkLayerLayout(files, pkg.target);
  await plan.check?.(files);
  if (ofLayer === undefined) return { manifest, needs: await examine(pkg, manifest, context) };
  const withoutHandler = { ...pkg, target: { ...pkg.target, handler: undefined } };
  return { manifest, needs: [ofLayer, ...(await examine(withoutHandler, manifest, context))] };
}

/** What the store has of these files, and the record that it lacks. */
export async function findPlace({ manifest, needs }: Checked, job: Job, plan: BuildPlan): Promise<Resolution> {
  const { pkg, context, pipeline } = job;
  const { digest } = manifest;
  const records = PackageRecords.of(job, plan);
  const traced = await completeInputs(job, plan, records);
  const recorded = job.fingerprint && job.inputs.gaps.length === 0 ? await records.lookUp(job.fingerprint) : undefined;
  // The first build of these inputs wins, and another runner may have been quicker.
  const first = pipeline.refresh || !fitsPin(recorded?.pin, job.pin) ? undefined : recorded?.artifact;
  if (first && first.digest !== digest) return known(first, { needs });

  const descriptions = (): Readings => new Readings(`${pkg.name}.npm`, "descriptions 1", context);
  return {
    state: "built",
    digest,
    artifact: first ?? (await pipeline.store.findArtifact(pkg.name, digest, pipeline.knownVersions?.get(pkg.name))),
    manifest,
    dependencies: plan.contents ?? (() => dependenciesIn(manifest.entries, descriptions)),
    needs,
    layerImports: [...job.layerImports.values()],
    pending: recorded && {
      fingerprint: recorded.fingerprint,
      replacing: first ? undefined : recorded.tag,
      // The earlier warnings are given in every build.
      warnings: job.warnings.slice(job.warnedBeforeRun),
      needs,
      pin: plan.pinning && { key: plan.pinning.key, versions: job.pin?.versions ?? plan.pinning.result() },
      reads: traced?.list,
      storedLists: records.storedLists,
    },
  };
}

/** Gives the job its final inputs and fingerprint. */
async function completeInputs(job: Job, plan: BuildPlan, records: PackageRecords): Promise<Traced | undefined> {
  if (plan.inputs.values === undefined) return undefined;
  const traced = plan.trace?.result();
  if (traced) {
    job.addTrace(traced);
    records.remember(traced.list);
  } else {
    job.inputs = await inputsAfterRun(job, plan);
  }
  job.fingerprint = fingerprintOf(job.pkg, job.inputs.values, traced?.digest);
  return traced;
}

/** An edit during the build must not be recorded under the inputs from before it. */
async function inputsAfterRun({ pkg, pipeline }: Job, plan: BuildPlan): Promise<Inputs> {
  const context = pipeline.contextFor(pkg.name);
  context.scanner.forget();
  const readsOf = ({ reads }: Inputs): Read[] => savedReadsOf(reads, pipeline.workspace.stateDir);
  const before = plan.inputs;
  if (before.reads.isRepeatable && readsOf(before).every((read) => pipeline.checker.isUntouched(read))) return before;
  const after = (await prepareBuild(pkg, context)).inputs;
  if (fingerprintOf(pkg, after.values) === fingerprintOf(pkg, before.values)) return after;
  if (before.gaps.length > 0) return before;

  const edited = changesBetween(readsOf(before), readsOf(after));
  // What it rewrote in its output ships as it is now, so the next build need not run it again.
  const contentOf = (inputs: Inputs): Read[] =>
    readsOf(inputs).filter(({ kind }) => kind === "tree" || kind === "file");
  const changed = changesBetween(contentOf(before), contentOf(after));
  if (changed.length > 0 && changed.every((location) => plan.hasRewritten?.(location))) return after;

  const names = listSome(withoutOutput(edited, before.output).map((location) => quote(displayPath(location))));
  context.warn(
    "inputs-changed",
    `${names || "its inputs"} changed while it was built, so the next build runs the builder again`,
  );
  return { ...before, gaps: ["its inputs changed while it was built"] };
}
