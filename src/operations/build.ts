import { type PipelineOptions, withPipeline } from "../publish/pipeline.ts";
import { type Published, publishPackages } from "../publish/publish.ts";
import { type Artifact, type Artifacts, isSameArtifact } from "../store/artifact.ts";
import { openStore } from "../store/open.ts";
import { releaseIdOf } from "../store/records/releases.ts";
import type { Store } from "../store/store.ts";
import { type Host, warn } from "../system/progress.ts";
import { listSome, quote } from "../system/text.ts";
import { otherStack, readTfvars, requireRootModule, type Tfvars, updateTfvars } from "../terraform/tfvars.ts";
import { selectPackages } from "../workspace/packages.ts";
import type { Package, Workspace } from "../workspace/workspace.ts";
import { cancelMarks, listMarked } from "./shared/adoption.ts";
import { type Baseline, findBaseline } from "./shared/baseline.ts";
import { confirmKeptEntries } from "./shared/kept-entries.ts";
import type { TfvarsOutcome } from "./shared/outcome.ts";
import { compareWithStored, type PackageReport, reportPackage, withRemoved } from "./shared/package-report.ts";
import { noteRelease } from "./shared/releases.ts";
import { warnOfWithdrawn } from "./shared/withdrawn.ts";

export interface BuildOptions {
  only?: readonly string[] | undefined;
  refresh?: boolean | undefined;
}

/** One of `count` jobs, counted from 1. */
export interface Shard {
  index: number;
  count: number;
}

type Built = PackageReport & { artifact: Artifact };

export async function build(workspace: Workspace, options: BuildOptions, host: Host): Promise<TfvarsOutcome> {
  requireRootModule(workspace);
  const selected = selectPackages(workspace, options.only);
  const store = await openStore(workspace.store, host);
  const [baseline, marked] = await Promise.all([findBaseline(workspace, store, host), listMarked(store, host)]);
  const kept = await confirmKeptEntries(workspace, store, selected);
  const packages = workspace.packages.filter(({ name }) => !kept.has(name));
  warnOfSurprises(
    workspace,
    packages.filter((pkg) => !selected.includes(pkg)),
    host,
  );

  const built = await publishAndCompare(packages, { workspace, store, host, refresh: options.refresh }, baseline);
  const artifacts = new Map([...kept, ...[...built].map(([name, { artifact }]) => [name, artifact] as const)]);
  await cancelMarks(store, marked, artifacts, host);
  await Promise.all([
    noteRelease(workspace, store, artifacts, host),
    warnOfWithdrawn(workspace, store, built.values(), host),
  ]);
  const { tfvars, written } = await updateTfvars(workspace, (current) => merge(workspace, artifacts, kept, current));

  const reports = [...tfvars.artifacts].map(
    ([name, artifact]) => built.get(name) ?? reportPackage(name, artifact.digest, artifact, baseline),
  );
  const mergedOthers = [...tfvars.artifacts].some(([name, artifact]) => artifact !== artifacts.get(name));
  return {
    baseline,
    packages: withRemoved(reports, baseline),
    release: mergedOthers ? await noteRelease(workspace, store, tfvars.artifacts, host) : releaseIdOf(artifacts),
    tfvars: written ? "written" : "current",
  };
}

/** Stores one job's share of the packages, for a later `build` to collect. */
export async function buildShard(
  workspace: Workspace,
  options: BuildOptions,
  shard: Shard,
  host: Host,
): Promise<TfvarsOutcome> {
  const packages = selectPackages(workspace, options.only).filter(
    (_, index) => index % shard.count === shard.index - 1,
  );
  const store = await openStore(workspace.store, host);
  const baseline = await findBaseline(workspace, store, host);
  const built = await publishAndCompare(packages, { workspace, store, host, refresh: options.refresh }, baseline);
  return {
    baseline,
    packages: packages.map(({ name }) => built.get(name) as Built),
    release: undefined,
    tfvars: "untouched",
  };
}

function publishAndCompare(
  packages: readonly Package[],
  options: PipelineOptions,
  baseline: Baseline | undefined,
): Promise<Map<string, Built>> {
  return withPipeline(options, (pipeline) =>
    publishPackages(packages, pipeline, ({ name }, published) =>
      compare(name, published, baseline, options.store, options.host),
    ),
  );
}

async function compare(
  name: string,
  { artifact, manifest }: Published,
  baseline: Baseline | undefined,
  store: Store,
  host: Host,
): Promise<Built> {
  const report = { ...reportPackage(name, artifact.digest, artifact, baseline), artifact };
  const before = baseline?.packages.get(name);
  if (report.status !== "updated" || before === undefined || artifact.kind === "image") return report;
  if (before.digest !== artifact.digest) {
    const { previousSize, changes } = await compareWithStored(store, name, before.digest, manifest);
    return { ...report, previousSize, changes };
  }
  const old = before.artifact;
  if (old?.kind === "s3" && artifact.kind === "s3" && old.bucket === artifact.bucket && old.key === artifact.key) {
    warn(
      host,
      `package ${quote(name)}: its object version was deleted and the zip uploaded again, so Terraform will update the function with the same code`,
    );
  }
  return report;
}

/** Our artifacts, except where another `--only` run has replaced an entry that we only kept. */
function merge(workspace: Workspace, ours: Artifacts, kept: Artifacts, current: Tfvars | undefined): Tfvars {
  const artifacts = new Map(ours);
  for (const [name, artifact] of kept) {
    const theirs = current?.artifacts.get(name);
    if (theirs && !isSameArtifact(theirs, artifact)) artifacts.set(name, theirs);
  }
  return { stack: workspace.stack, artifacts, pinned: current?.pinned.filter((name) => kept.has(name)) ?? [] };
}

function warnOfSurprises(workspace: Workspace, unasked: readonly Package[], host: Host): void {
  if (unasked.length > 0) {
    warn(
      host,
      `also building ${listSome(unasked.map(({ name }) => quote(name)))}: tfvars has no entry to keep that is in the store`,
    );
  }
  const found = readTfvars(workspace);
  if (found && found.stack !== workspace.stack) warn(host, `${otherStack(workspace, found).message}; replacing it`);
}
