import { DigestMemo } from "../../archive/manifest/digest-memo.ts";
import type { InspectedFile } from "../../archive/manifest/inspector.ts";
import { type Manifest, unzippedSize } from "../../archive/manifest/manifest.ts";
import { Readings } from "../../archive/readings.ts";
import type { BuildContext, PreparedBuild } from "../../builders/builder.ts";
import { dependenciesIn } from "../../builders/contents/find.ts";
import { prepareBuild, resolveImage } from "../../builders/prepare.ts";
import { examine, recallNeeds } from "../../starts/examine.ts";
import { checkLayerLayout, checkRunnable, checkSize } from "../../starts/package-checks.ts";
import { type ImageArtifact, imageArtifact, type StoredArtifact } from "../../store/artifact.ts";
import type { ContainedPackage, LayerImport } from "../../store/records/contents.ts";
import type { BuildWarning, Need } from "../../store/records/fingerprints.ts";
import type { Store } from "../../store/store.ts";
import type { WarningCode } from "../../system/codes.ts";
import type { Package, ZipPackage } from "../../workspace/workspace.ts";
import { fingerprintOf, type PendingRecord } from "./fingerprint.ts";
import { type Pending, pendingIfNotThereYet } from "./pending.ts";
import type { Pipeline } from "./pipeline.ts";
import { PackageRecords } from "./records.ts";
import { requireWithinBudget, storedUnzippedSize } from "./sizes.ts";
import { type Ticket, UNTHROTTLED } from "./throttle.ts";

/** What a package's sources come to, and whether the store has it. */
export type Resolution =
  | Pending
  /** An image, or a stored zip that was known by its builder's inputs or its files' stats: no manifest was made. */
  | {
      state: "known";
      digest: string;
      artifact: StoredArtifact | ImageArtifact;
      needs: readonly Need[];
      /** Another stack's store, if only that one has the zip. A command that writes never sees this. */
      elsewhere?: Store | undefined;
      /** If that is how it was known. */
      fingerprint?: string | undefined;
    }
  | {
      state: "built";
      digest: string;
      artifact: StoredArtifact | undefined;
      manifest: Manifest<InspectedFile>;
      dependencies(): Promise<ContainedPackage[]>;
      needs: readonly Need[];
      layerImports: LayerImport[];
      pending: PendingRecord | undefined;
    };

/** The artifact, if this stack's store has it. */
export function storedHere(resolution: Resolution): Resolution["artifact"] {
  return resolution.state === "known" && resolution.elsewhere ? undefined : resolution.artifact;
}

/** Writes nothing to the store, except to copy another stack's artifact in a command that writes. */
export async function resolvePackage(pkg: Package, pipeline: Pipeline, ticket = UNTHROTTLED): Promise<Resolution> {
  try {
    if (pkg.kind !== "image") return await resolveOnce(pkg, pipeline, ticket);
    const image = pkg.recipe
      ? ((await pipeline.shared?.copyImage(pkg.name, pipeline)) ??
        (await (await import("../../builders/image/build.ts")).resolveRecipe(pkg, pkg.recipe, pipeline)))
      : imageArtifact(await resolveImage(pkg, pipeline.contextFor(pkg.name)));
    return "state" in image ? image : { state: "known", digest: image.digest, artifact: image, needs: [] };
  } catch (error) {
    if (!pipeline.acceptsMissing) throw error;
    return pendingIfNotThereYet(pkg, pipeline.store, error);
  }
}

function resolveOnce(pkg: ZipPackage, pipeline: Pipeline, ticket: Ticket): Promise<Resolution> {
  const resolve = async (own: Pipeline): Promise<Resolution> =>
    withinBudget(pkg, await resolveZip(pkg, own, ticket), own);
  return pipeline.shared?.resolve(pkg, pipeline, resolve) ?? resolve(pipeline);
}

/** After the records have been asked, so that a new budget applies to a zip that is stored already. */
async function withinBudget(pkg: ZipPackage, resolution: Resolution, pipeline: Pipeline): Promise<Resolution> {
  if (pkg.maxSize === undefined || pipeline.acceptsAnySize) return resolution;
  const { writesNothing } = pipeline.contextFor(pkg.name);
  const store = (resolution.state === "known" && resolution.elsewhere) || pipeline.store;
  const size =
    resolution.state === "built"
      ? unzippedSize(resolution.manifest.entries)
      : await storedUnzippedSize(pkg.name, resolution.artifact as StoredArtifact, {
          ...pipeline,
          store,
          writesNothing,
        });
  requireWithinBudget(pkg, size);
  return resolution;
}

async function resolveZip(pkg: ZipPackage, pipeline: Pipeline, ticket: Ticket): Promise<Resolution> {
  const { store, inspector } = pipeline;
  const shared = pipeline.contextFor(pkg.name);
  const warnings: BuildWarning[] = [];
  const layerImports = new Map<string, LayerImport>();
  const context: BuildContext = {
    ...shared,
    expectInLayer: (wanted) => void layerImports.set(wanted.name, wanted),
    warn: (code, message) => {
      warnings.push({ code, message });
      shared.warn(code, message);
    },
  };
  const plan = await ticket.run(async () => {
    await pipeline.watcher?.willBuild(pkg, shared);
    return prepareBuild(pkg, context);
  });
  const records = new PackageRecords(pkg, plan, store, context);
  const here = pipeline.refresh ? undefined : await records.findBuilt();
  const elsewhere = here || pipeline.refresh ? undefined : await pipeline.shared?.findElsewhere(pkg, plan, context);
  const built = here ?? elsewhere;
  if (built?.artifact) {
    for (const { code, message } of built.warnings) shared.warn(code as WarningCode, message);
    pipeline.watcher?.hasTraced(pkg, (elsewhere ?? records).traced);
    return {
      state: "known",
      digest: built.artifact.digest,
      artifact: built.artifact,
      needs: built.needs,
      elsewhere: elsewhere?.store,
      fingerprint: built.fingerprint,
    };
  }

  // The warnings so far are given in every build. Only those from running the builder need recording.
  warnings.length = 0;
  const files = await ticket.run(async () => {
    const made = await (pipeline.shared?.runBuilder(pkg, plan, pipeline) ?? plan.run());
    await ticket.holdFiles(made.length);
    return made;
  });
  if (!pipeline.acceptsAnySize) checkSize(files);
  // The digest is remembered only after the checks have passed, so their settings are part of the key.
  const checked = [pkg.target, pkg.foreignBinaries, pkg.layers, pkg.allow];
  const memo = plan.inputs === undefined ? new DigestMemo(context.cacheDir, pkg.name, files, checked) : undefined;
  const remembered = memo?.recall();
  const unchanged = remembered && (await store.findArtifact(pkg.name, remembered));
  const recalled = unchanged && recallNeeds(pkg, unchanged.digest, context);
  if (recalled) return { state: "known", digest: unchanged.digest, artifact: unchanged, needs: recalled };

  const manifest = await inspector.manifestOf(files);
  checkRunnable(manifest.entries, pkg.target, pkg.foreignBinaries);
  if (!context.allows("runtime-needed")) checkLayerLayout(files, pkg.target);
  const warned = warnings.length;
  await plan.check?.(files);
  const { digest } = manifest;
  // A warning has to be given again, and a layer can change while these files stay the same.
  const isFinal = warnings.length === warned && !(plan.check && pkg.layers?.packages.length);
  const needs = await examine(pkg, manifest, context);
  if (!context.writesNothing && isFinal) memo?.save(digest);

  const traced = plan.trace?.result();
  pipeline.watcher?.hasTraced(pkg, traced);
  if (traced) records.remember(traced.reads);
  const isKnown = plan.trace ? traced !== undefined : await inputsStillHold(pkg, plan, pipeline);
  const recorded = isKnown ? await records.lookUp(traced?.digest) : undefined;
  const first = pipeline.refresh ? undefined : recorded?.artifact;
  if (first && first.digest !== digest) return { state: "known", digest: first.digest, artifact: first, needs };
  const pending = recorded && {
    fingerprint: recorded.fingerprint,
    replacing: first ? undefined : recorded.tag,
    warnings,
    needs,
    reads: traced?.reads,
    storedLists: records.storedLists,
  };
  return {
    state: "built",
    digest,
    artifact: first ?? (await store.findArtifact(pkg.name, digest)),
    manifest,
    dependencies:
      plan.contents ??
      (() => dependenciesIn(manifest.entries, () => new Readings(`${pkg.name}.npm`, "descriptions 1", context))),
    needs,
    layerImports: [...layerImports.values()],
    pending,
  };
}

/** An edit during the build would otherwise be recorded under the inputs from before it. */
async function inputsStillHold(pkg: ZipPackage, { inputs }: PreparedBuild, pipeline: Pipeline): Promise<boolean> {
  if (inputs === undefined) return false;
  const context = pipeline.contextFor(pkg.name);
  pipeline.scanner.forget();
  if (fingerprintOf(pkg, (await prepareBuild(pkg, context)).inputs) === fingerprintOf(pkg, inputs)) return true;
  context.warn("inputs-changed", "its inputs changed while it was built, so the next build runs the builder again");
  return false;
}
