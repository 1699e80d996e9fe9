import { DigestMemo } from "../archive/manifest/digest-memo.ts";
import type { InspectedFile } from "../archive/manifest/inspector.ts";
import type { Manifest } from "../archive/manifest/manifest.ts";
import { SOURCE_CHANGED } from "../archive/package-file.ts";
import { planBuild, resolveImage } from "../builders/index.ts";
import { checkRunnable, checkSize } from "../lambda/package-checks.ts";
import { type ImageArtifact, imageArtifact, type StoredArtifact } from "../store/artifact.ts";
import { codeOf, ShipError, toShipError } from "../system/errors.ts";
import { report } from "../system/progress.ts";
import { quote } from "../system/text.ts";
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

const MOST_ATTEMPTS = 3;

/** Writes nothing to the store. */
export async function resolvePackage(pkg: Package, pipeline: Pipeline): Promise<Resolution> {
  if (pkg.kind !== "image") return resolveZip(pkg, pipeline);
  const artifact = imageArtifact(await resolveImage(pkg, pipeline.contextFor(pkg.name)));
  return { state: "known", digest: artifact.digest, artifact };
}

/** Runs `work` again when a file changes under it, and puts the package's name on its failure. */
export async function attempt<T>(
  { name }: Package,
  pipeline: Pipeline,
  work: (isRetry: boolean) => Promise<T>,
): Promise<T> {
  for (let count = 1; ; count++) {
    try {
      return await work(count > 1);
    } catch (error) {
      if (codeOf(error) === SOURCE_CHANGED && count < MOST_ATTEMPTS) {
        pipeline.scanner.forget();
        await new Promise((resolve) => setTimeout(resolve, 100 * count));
        continue;
      }
      const { code, message, fix, detail } = toShipError(error);
      report(pipeline.host, name, "failed", code);
      throw new ShipError({ code, message: `package ${quote(name)}: ${message}`, fix, detail });
    }
  }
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
      context.warn("its inputs changed while it was built, so the next build runs the builder again");
      claim = undefined;
    }
  }
  const { digest } = manifest;
  return { state: "built", digest, artifact: await store.findArtifact(pkg.name, digest), manifest, claim };
}
