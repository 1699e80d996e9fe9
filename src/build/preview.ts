import { compareEntries, type FileChanges } from "../archive/manifest/changes.ts";
import type { InspectedFile } from "../archive/manifest/inspector.ts";
import { differsOnlyInLineEnds } from "../archive/manifest/line-ends.ts";
import { type Manifest, unzippedSize } from "../archive/manifest/manifest.ts";
import { findRelease } from "../releases/choose/find.ts";
import { type Baseline, findBaseline, releaseBaseline } from "../releases/compare/baseline.ts";
import {
  compareWithStored,
  type PackageReport,
  reportPackage,
  withRemoved,
} from "../releases/compare/package-report.ts";
import type { OldCode } from "../releases/old-code/old-code.ts";
import { findRolledBackCode } from "../releases/old-code/rolled-back.ts";
import type { Artifact, StoredArtifact } from "../store/artifact.ts";
import { openStore } from "../store/open.ts";
import { readManifest } from "../store/records/manifests.ts";
import { unlessUnreadable } from "../store/records/record.ts";
import { releaseIdOf } from "../store/records/releases.ts";
import type { Store } from "../store/store.ts";
import { mapConcurrently } from "../system/concurrency.ts";
import { ShipError } from "../system/errors.ts";
import { writeAtomically } from "../system/files/atomic.ts";
import type { Host } from "../system/progress.ts";
import { isForDeployments } from "../terraform/tfvars/file.ts";
import { formatTfvars } from "../terraform/tfvars/text.ts";
import { selectPackages } from "../workspace/packages.ts";
import type { Package, Workspace } from "../workspace/workspace.ts";
import { compareDependencies, type DependencyChange, storedDependencies } from "./dependency-changes.ts";
import { declaresGuard } from "./guard/tfvars-file.ts";
import { type Pipeline, type SharedWork, withPipeline } from "./pipeline/pipeline.ts";
import { type Resolution, storedHere } from "./pipeline/resolution.ts";
import { resolvePackages } from "./pipeline/resolve-all.ts";

export interface PreviewOptions {
  only?: readonly string[] | undefined;
  against?: string | undefined;
  /** An absolute path. */
  varFile?: string | undefined;
  shared?: SharedWork | undefined;
}

export interface PackagePreview extends PackageReport {
  /** Known for a zip that changes. */
  unzippedSize?: number | undefined;
  /** The modified files in which nothing but line ends differ. */
  lineEndsOnly?: string[];
  /** Undefined where those of either side are not known. */
  dependencies?: DependencyChange[] | undefined;
  /** The changed files that are not those of `dependencies`. */
  otherChanges?: FileChanges | undefined;
  /** The hash of each changed file, to tell one edit that reaches several packages from several edits. */
  contentOf?: ReadonlyMap<string, string> | undefined;
}

export interface Preview {
  baseline: Baseline | undefined;
  /** The release that a build would make, if every package was looked at. */
  release: string | undefined;
  packages: PackagePreview[];
  /** The rolled-back code that a build would bring back. */
  oldCode: OldCode[];
}

/** What a build would change. Writes neither to the store nor to tfvars, and downloads no zip. */
export async function preview(workspace: Workspace, options: PreviewOptions, host: Host): Promise<Preview> {
  const { only, against, varFile } = options;
  const selected = selectPackages(workspace, only);
  if (varFile !== undefined) requireFreeForPlanning(workspace, varFile);
  const store = await openStore(workspace.storeSettings(), host);
  const baseline =
    against === undefined
      ? await findBaseline(workspace, store, host)
      : releaseBaseline(await findRelease(workspace, store, against), "release");

  const previewed = await withPipeline(
    { workspace, store, host, shared: options.shared, acceptsMissing: true },
    (pipeline) =>
      resolvePackages(selected, pipeline, (pkg, resolution) => previewPackage(pkg, resolution, baseline, pipeline)),
  );
  const artifacts = new Map([...previewed].map(([name, { planned }]) => [name, planned]));
  if (varFile !== undefined) {
    const dir = workspace.terraform.dir();
    const tfvars = { stack: workspace.stack, artifacts, pinned: [], planningOnly: true };
    // The file stands for today's sources, whatever was built last.
    writeAtomically(varFile, formatTfvars(tfvars, dir, { turnsGuardOff: declaresGuard(dir) }));
  }
  const digests = Object.fromEntries([...artifacts].map(([name, { digest }]) => [name, digest]));
  const oldCode = await unlessUnreadable(host, "look for rollbacks", () =>
    findRolledBackCode(workspace, store, digests),
  );
  const reports = withRemoved(
    [...previewed.values()].map(({ report }) => report),
    baseline,
    workspace.packages,
  );
  const packages = await mapConcurrently(reports, store.concurrency, (report) =>
    withRemovedFiles(report, baseline, store),
  );
  return {
    baseline,
    release: only === undefined && !packages.some(({ pending }) => pending) ? releaseIdOf(artifacts) : undefined,
    packages,
    oldCode: oldCode ?? [],
  };
}

async function previewPackage(
  pkg: Package,
  resolution: Resolution,
  baseline: Baseline | undefined,
  pipeline: Pipeline,
): Promise<{ report: PackagePreview; planned: Artifact }> {
  const { name } = pkg;
  const { store } = pipeline;
  const before = baseline?.packages.get(name);
  if (resolution.state === "pending") {
    const report = reportPackage(name, resolution.digest, undefined, baseline);
    return { planned: resolution.placeholder, report: { ...report, digest: undefined, pending: resolution.reason } };
  }
  const { planned, size } = await plannedArtifact(name, resolution, before?.artifact, pipeline);
  const report = {
    ...reportPackage(name, resolution.digest, planned, baseline),
    artifact: storedHere(resolution),
    size,
    reason: pipeline.inputs.get(name)?.reason,
  };
  if (report.status === "unchanged" || planned.kind === "image")
    return {
      planned,
      report: { ...report, changes: compareEntries([], []), dependencies: planned.kind === "image" ? undefined : [] },
    };

  const built = resolution.state === "built" ? resolution.manifest : undefined;
  const holder = (resolution.state === "known" && resolution.elsewhere) || store;
  const manifest = built ?? (await readManifest(holder, name, resolution.digest));
  const { previous, previousSize, changes } = before
    ? await compareWithStored(store, name, before.digest, manifest)
    : { previous: undefined, previousSize: undefined, changes: manifest && compareEntries([], manifest.entries) };
  const lineEndsOnly = built && previous ? findLineEndChanges(built, previous) : [];
  const [old, current] = await Promise.all([
    before ? storedDependencies(store, pkg, previous) : [],
    resolution.state === "built" ? resolution.dependencies() : storedDependencies(holder, pkg, manifest),
  ]);
  return {
    planned,
    report: {
      ...report,
      ...(old && current && changes && compareDependencies(old, current, changes)),
      contentOf: manifest && changes && hashesOfChanged(pkg, manifest, changes),
      previousSize,
      changes,
      lineEndsOnly,
      unzippedSize: manifest && unzippedSize(manifest.entries),
    },
  };
}

/** The stored artifact, or a stand-in with the hash that the zip will have. */
async function plannedArtifact(
  name: string,
  resolution: Exclude<Resolution, { state: "pending" }>,
  before: Artifact | undefined,
  { store, zipper }: Pipeline,
): Promise<{ planned: Artifact; size: number | undefined }> {
  const stored = storedHere(resolution);
  if (stored) return { planned: stored, size: stored.kind === "image" ? undefined : stored.size };
  const { hash, size } =
    resolution.state === "built"
      ? await zipper.zip(name, resolution.manifest)
      : (resolution.artifact as StoredArtifact);
  const placeholder = store.placeholder(name, resolution.digest, hash);
  // A local store is empty in a fresh checkout, but a build would put the same zip at the same path.
  const comesBack = before?.kind === "local" && placeholder.kind === "local" && before.hash === hash;
  return { planned: comesBack ? before : placeholder, size };
}

/** None for what a compiler makes, which differs between packages after the same edit. */
function hashesOfChanged(pkg: Package, { entries }: Manifest, { added, modified }: FileChanges): Map<string, string> {
  const isCompiled = pkg.kind === "source" && ["node", "go"].includes(pkg.build.use);
  const changed = new Set(isCompiled ? [] : [...added, ...modified]);
  return new Map(entries.filter(({ path }) => changed.has(path)).map(({ path, sha256 }) => [path, sha256]));
}

function findLineEndChanges(current: Manifest<InspectedFile>, previous: Manifest): string[] {
  const old = new Map(previous.entries.map((entry) => [entry.path, entry]));
  return current.entries.flatMap((file) => {
    const before = old.get(file.path);
    return before && differsOnlyInLineEnds(file, before) ? file.path : [];
  });
}

async function withRemovedFiles(
  report: PackagePreview,
  baseline: Baseline | undefined,
  store: Store,
): Promise<PackagePreview> {
  const before = report.status === "removed" ? baseline?.packages.get(report.name) : undefined;
  const manifest = before && (await readManifest(store, report.name, before.digest));
  return manifest ? { ...report, changes: compareEntries(manifest.entries, []) } : report;
}

function requireFreeForPlanning(workspace: Workspace, path: string): void {
  if (!workspace.ownFiles().includes(path) && !isForDeployments(workspace, path)) return;
  throw new ShipError({
    code: "usage",
    message: "--var-file names a file that deployments use, and a planning-only file must never be applied",
    fix: "choose another path, such as plan.tfvars.json",
  });
}
