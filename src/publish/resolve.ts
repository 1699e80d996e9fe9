import { DigestMemo } from "../archive/manifest/digest-memo.ts";
import type { InspectedFile } from "../archive/manifest/inspector.ts";
import type { Manifest } from "../archive/manifest/manifest.ts";
import { planBuild, resolveImage } from "../builders/index.ts";
import { checkRunnable, checkSize } from "../lambda/package-checks.ts";
import { type ImageArtifact, imageArtifact, type StoredArtifact } from "../store/artifact.ts";
import type { Package, ZipPackage } from "../workspace/workspace.ts";
import { type Claim, fingerprintOf, lookUpFingerprint } from "./fingerprint.ts";
import type { Pipeline } from "./pipeline.ts";

/** What a package's sources come to, and whether the store has it. */
export type Resolution =
  /** An image, or a stored zip that was known by its builder's inputs or its files' stamps: no manifest was made. */
  | { state: "known"; digest: string; artifact: StoredArtifact | ImageArtifact }
  | {
      state: "built";
      digest: string;
      artifact: StoredArtifact | undefined;
      manifest: Manifest<InspectedFile>;
      claim: Claim | undefined;
    };

/** Writes nothing to the store. */
export async function resolvePackage(pkg: Package, pipeline: Pipeline): Promise<Resolution> {
  if (pkg.kind !== "image") return resolveZip(pkg, pipeline);
  const artifact = imageArtifact(await resolveImage(pkg, pipeline.contextFor(pkg.name)));
  return { state: "known", digest: artifact.digest, artifact };
}

async function resolveZip(pkg: ZipPackage, pipeline: Pipeline): Promise<Resolution> {
  const { store, inspector, scanner } = pipeline;
  const context = pipeline.contextFor(pkg.name);
  const plan = await planBuild(pkg, context);
  let claim: Claim | undefined;
  if (plan.inputs !== undefined) {
    const known = await lookUpFingerprint(store, pkg.name, fingerprintOf(pkg, plan.inputs));
    if (known.artifact && !pipeline.refresh)
      return { state: "known", digest: known.artifact.digest, artifact: known.artifact };
    claim = known.claim;
  }

  const files = await plan.run();
  checkSize(files);
  // The digest is remembered only after the checks have passed, so their settings are part of the question.
  const memo = claim ? undefined : new DigestMemo(context.cacheDir, pkg.name, files, [pkg.target, pkg.foreignBinaries]);
  const remembered = memo?.recall();
  const unchanged = remembered && (await store.findArtifact(pkg.name, remembered));
  if (unchanged) return { state: "known", digest: unchanged.digest, artifact: unchanged };

  const manifest = await inspector.manifestOf(files);
  checkRunnable(manifest.entries, pkg.target, pkg.foreignBinaries);
  if (!context.writesNothing) memo?.save(manifest.digest);

  if (claim) {
    // An edit during the build would otherwise be recorded under the inputs from before it.
    scanner.forget();
    if (fingerprintOf(pkg, (await planBuild(pkg, context)).inputs) !== claim.fingerprint) {
      context.warn("inputs-changed", "its inputs changed while it was built, so the next build runs the builder again");
      claim = undefined;
    }
  }
  const { digest } = manifest;
  return { state: "built", digest, artifact: await store.findArtifact(pkg.name, digest), manifest, claim };
}
