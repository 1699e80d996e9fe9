import type { InputsSeen } from "../builders/last-build/saved-inputs.ts";
import { confirmKeptEntries } from "../releases/choose/kept-entries.ts";
import { findBaseline } from "../releases/compare/baseline.ts";
import type { TfvarsOutcome } from "../releases/compare/outcome.ts";
import { reportPackage, withRemoved } from "../releases/compare/package-report.ts";
import { cancelMarks, listMarked } from "../releases/gc/marks.ts";
import { describeCheckout } from "../releases/log/checkout.ts";
import { noteBuild } from "../releases/log/record.ts";
import { watchForOldCode } from "../releases/old-code/in-build.ts";
import { type Artifacts, isSameArtifact } from "../store/artifact.ts";
import { openStore } from "../store/open.ts";
import { type Origin, releaseIdOf } from "../store/records/releases.ts";
import { type Host, note, warn } from "../system/progress.ts";
import { listSome, quote } from "../system/text.ts";
import { otherStack, readTfvars, requireRootModule, updateTfvars } from "../terraform/tfvars/file.ts";
import type { Tfvars } from "../terraform/tfvars/text.ts";
import { selectPackages } from "../workspace/packages.ts";
import type { Package, Workspace } from "../workspace/workspace.ts";
import { publishAndCompare } from "./compare.ts";
import { requireDeclaredFit } from "./declared-fit.ts";
import { nameGaps } from "./guard/gaps.ts";
import { updateGuardFile } from "./guard/tfvars-file.ts";
import { type SharedWork, withPipeline } from "./pipeline/pipeline.ts";
import { finalInputsOf, saveLastBuild } from "./pipeline/save-inputs.ts";
import { requireRoomForLayers } from "./pipeline/sizes.ts";

export interface BuildOptions {
  only?: readonly string[] | undefined;
  refresh?: boolean | undefined;
  allowOldCode?: boolean | undefined;
  /** A plan follows, whose checks judge the runtimes better. */
  isPlanned?: boolean | undefined;
  shared?: SharedWork | undefined;
}

/** `dev` is given by that command, whose releases are marked as its own. */
export async function build(
  workspace: Workspace,
  options: BuildOptions,
  host: Host,
  dev?: { inputs: InputsSeen },
): Promise<TfvarsOutcome> {
  requireRootModule(workspace);
  const selected = selectPackages(workspace, options.only);
  const store = await openStore(workspace.storeSettings(), host, { mayWrite: true });
  const requireNoOldCode = watchForOldCode(workspace, store, options, host);
  const found = readTfvars(workspace);
  const [baseline, marked] = await Promise.all([findBaseline(workspace, store, host, found), listMarked(store, host)]);
  const kept = await confirmKeptEntries(workspace, store, selected, found);
  const packages = workspace.packages.filter(({ name }) => !kept.has(name));
  tellOfUnasked(packages, selected, host);
  if (found && found.stack !== workspace.stack)
    warn(host, "tfvars-of-other-stack", `${otherStack(workspace, found).message}; replacing it`);

  const inputs: InputsSeen = options.shared?.inputs ?? dev?.inputs ?? new Map();
  let described: Promise<Origin> | undefined;
  // New code makes a new release, and git can describe its origin while the zips are stored.
  const onNewCode = (): void => {
    described = describeCheckout(workspace, inputs);
    described.catch(() => {});
  };
  const { refresh, shared } = options;
  const { built, read } = await withPipeline({ workspace, store, host, refresh, shared, inputs }, async (pipeline) => ({
    built: await publishAndCompare(packages, pipeline, baseline, onNewCode),
    read: await finalInputsOf(pipeline),
  }));
  const artifacts = new Map([...kept, ...[...built].map(([name, { artifact }]) => [name, artifact] as const)]);
  await requireRoomForLayers(artifacts, workspace, store);
  const chosen = new Map([...artifacts].filter(([name]) => built.has(name)));
  if (dev === undefined && !options.isPlanned && workspace.usesTerraform)
    await requireDeclaredFit(workspace, store, chosen);
  await cancelMarks(store, marked, artifacts, host);
  const fresh = [...built.values()].map(({ name, artifact: { digest }, status }) => ({
    name,
    digest,
    hasChanged: status !== "unchanged",
  }));
  const origin = { isDev: dev !== undefined, described, inputs };
  const record = (all: Artifacts): Promise<string> => noteBuild(workspace, store, all, host, origin);
  await requireNoOldCode({ artifacts, built: fresh });
  await record(artifacts);
  const { tfvars, written } = await updateTfvars(workspace, (current) => merge(workspace, artifacts, kept, current));
  const saved = saveLastBuild(workspace, read, chosen);
  workspace.keepConfig?.();
  if (updateGuardFile(workspace)) nameGaps(workspace, saved, host);

  const reports = [...tfvars.artifacts].map(
    ([name, artifact]) => built.get(name) ?? reportPackage(name, artifact.digest, artifact, baseline),
  );
  const mergedOthers = [...tfvars.artifacts].some(([name, artifact]) => artifact !== artifacts.get(name));
  return {
    baseline,
    packages: withRemoved(reports, baseline),
    release: mergedOthers ? await record(tfvars.artifacts) : releaseIdOf(artifacts),
    tfvars: written ? "written" : "current",
  };
}

/** Our artifacts, except where another `--only` run has replaced an entry that we only kept. */
function merge(workspace: Workspace, ours: Artifacts, kept: Artifacts, current: Tfvars | undefined): Tfvars {
  const artifacts = new Map(ours);
  for (const [name, artifact] of kept) {
    const theirs = current?.artifacts.get(name);
    if (theirs && !isSameArtifact(theirs, artifact)) artifacts.set(name, theirs);
  }
  const pinned = current?.pinned.filter((name) => kept.has(name)) ?? [];
  return { stack: workspace.stack, artifacts, pinned, pinnedAfter: current?.pinnedAfter };
}

function tellOfUnasked(packages: readonly Package[], selected: readonly Package[], host: Host): void {
  const unasked = packages.filter((pkg) => !selected.includes(pkg)).map(({ name }) => quote(name));
  if (unasked.length === 0) return;
  note(
    host,
    `also building ${listSome(unasked)}: tfvars has no usable artifact for ${unasked.length === 1 ? "it" : "them"} yet`,
  );
}
