import { compareEntries } from "../../archive/manifest/changes.ts";
import { unzippedSize } from "../../archive/manifest/manifest.ts";
import type { Baseline } from "../../releases/compare/baseline.ts";
import { compareWithStored, reportPackage, withRemoved } from "../../releases/compare/package-report.ts";
import { findRolledBackCode } from "../../releases/old-code/rolled-back.ts";
import { type Artifact, imageArtifact } from "../../store/artifact.ts";
import { openStore } from "../../store/open.ts";
import { deploymentLog } from "../../store/records/deployments.ts";
import { readManifest } from "../../store/records/manifests.ts";
import { type Release, type ReleasedPackage, readRelease } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { writeAtomically } from "../../system/files/atomic.ts";
import type { Host } from "../../system/progress.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { readTfvars } from "../../terraform/tfvars/file.ts";
import { formatTfvars } from "../../terraform/tfvars/text.ts";
import { selectPackages } from "../../workspace/packages.ts";
import { unpromotedPackages } from "../../workspace/stack-source.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";
import { compareDependencies, storedDependencies } from "../dependency-changes.ts";
import { declaresGuard } from "../guard/tfvars-file.ts";
import { type PackagePreview, type Preview, type PreviewOptions, preview } from "../preview.ts";

/** What it would change to promote the source's last deployment. Asks only the stores, as a pull request's role may. */
export async function previewPromotion(
  workspace: Workspace,
  source: Workspace,
  { only, against, varFile }: PreviewOptions,
  host: Host,
): Promise<Preview> {
  const selected = selectPackages(workspace, only);
  const own = unpromotedPackages(workspace, source).filter((pkg) => selected.includes(pkg));
  const [from, to] = await Promise.all([
    openStore(source.storeSettings(), host),
    openStore(workspace.storeSettings(), host),
  ]);
  const [offered, deployed] = await Promise.all([lastDeployed(source, from), lastDeployed(workspace, to)]);
  // tfvars may hold a promotion that awaits approval.
  const ownPart = await preview({ ...workspace, packages: own }, { against: against ?? deployed?.id, varFile }, host);
  const baseline =
    ownPart.baseline && against === undefined && deployed
      ? { ...ownPart.baseline, source: "deployment" as const }
      : ownPart.baseline;

  const promoted = selected.flatMap((pkg) => {
    const released = own.includes(pkg) ? undefined : (offered ?? deployed)?.packages[pkg.name];
    return released ? { pkg, released } : [];
  });
  const previewed = await mapConcurrently(promoted, to.concurrency, ({ pkg, released }) =>
    previewPackage(pkg, released, baseline, { from, to }),
  );
  if (varFile !== undefined) {
    const dir = workspace.terraform.dir();
    const artifacts = new Map(readTfvars(workspace, varFile)?.artifacts);
    for (const { report, planned } of previewed) artifacts.set(report.name, planned);
    const tfvars = { stack: workspace.stack, artifacts, pinned: [], planningOnly: true };
    writeAtomically(varFile, formatTfvars(tfvars, dir, { turnsGuardOff: declaresGuard(dir) }));
  }
  const digests = Object.fromEntries(promoted.map(({ pkg, released }) => [pkg.name, released.digest]));
  const reports = [
    ...ownPart.packages.filter(({ status }) => status !== "removed"),
    ...previewed.map(({ report }) => report),
  ];
  return {
    baseline,
    release: undefined,
    packages: withRemoved(reports, baseline, workspace.packages),
    oldCode: [...ownPart.oldCode, ...(await findRolledBackCode(workspace, to, digests))],
  };
}

async function lastDeployed(workspace: Workspace, store: Store): Promise<Release | undefined> {
  const [last] = await deploymentLog(store, destinationOf(workspace)).latest(1);
  return last && readRelease(store, workspace.stack, last.release);
}

async function previewPackage(
  pkg: Package,
  released: ReleasedPackage,
  baseline: Baseline | undefined,
  { from, to }: Record<"from" | "to", Store>,
): Promise<{ report: PackagePreview; planned: Artifact }> {
  const { name } = pkg;
  const { digest } = released;
  if ("image" in released) {
    const planned = imageArtifact(released.image);
    return { planned, report: reportPackage(name, digest, planned, baseline) };
  }
  const stored = await to.findArtifact(name, digest);
  const planned = stored ?? to.placeholder(name, digest, released.hash);
  const report = reportPackage(name, digest, stored, baseline);
  if (report.status === "unchanged")
    return { planned, report: { ...report, changes: compareEntries([], []), dependencies: [] } };

  const [manifest, size] = await Promise.all([readManifest(from, name, digest), from.zipSize(name, digest)]);
  const before = baseline?.packages.get(name);
  const { previous, previousSize, changes } = before
    ? await compareWithStored(to, name, before.digest, manifest)
    : { previous: undefined, previousSize: undefined, changes: manifest && compareEntries([], manifest.entries) };
  const [old, current] = await Promise.all([
    before ? storedDependencies(to, pkg, previous) : [],
    storedDependencies(from, pkg, manifest),
  ]);
  const dependencies = old && current && changes && compareDependencies(old, current, changes);
  const sizes = { size, previousSize, unzippedSize: manifest && unzippedSize(manifest.entries) };
  return { planned, report: { ...report, ...dependencies, ...sizes, changes } };
}
