// The code that a `deploy` sets out to make live: built from the sources, or taken from a release.

import { publishAndCompare } from "../../build/compare.ts";
import { withPipeline } from "../../build/pipeline/pipeline.ts";
import { finalInputsOf, saveLastBuild } from "../../build/pipeline/save-inputs.ts";
import { requireRoomForLayers } from "../../build/pipeline/sizes.ts";
import { confirmArtifacts, confirmZips } from "../../releases/choose/confirm.ts";
import { chooseById } from "../../releases/choose/current.ts";
import { pick } from "../../releases/choose/in-service.ts";
import { warnOfKept } from "../../releases/choose/kept-entries.ts";
import type { RepositoryOptions } from "../../releases/choose/repository.ts";
import { type Baseline, releaseBaseline } from "../../releases/compare/baseline.ts";
import type { TfvarsOutcome } from "../../releases/compare/outcome.ts";
import { type PackageReport, reportPackage } from "../../releases/compare/package-report.ts";
import { cancelMarks, listMarked } from "../../releases/gc/marks.ts";
import type { Goal } from "../../releases/goal.ts";
import { noteBuild } from "../../releases/log/record.ts";
import type { Pointer } from "../../releases/pointer.ts";
import type { Artifacts } from "../../store/artifact.ts";
import { type Release, releaseIdOf } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { ShipError } from "../../system/errors.ts";
import type { Host } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { listsFunctions, withTheirLayers } from "../../workspace/functions.ts";
import { selectPackages } from "../../workspace/packages.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";

export interface Choosing {
  workspace: Workspace;
  store: Store;
  /** The packages whose functions are to be deployed. */
  packages: readonly Package[];
  pointer: Pointer;
  /** The release of the last deployment. */
  deployed: Release | undefined;
  host: Host;
}

export interface Chosen {
  /** The whole stack's: every other package stays as it was deployed. */
  goal: Goal;
  /** Of the packages to deploy, and of their layers. */
  artifacts: Artifacts;
  outcome: TfvarsOutcome;
}

/** The packages with `functions` that `names` choose, or all of them. */
export function selectDeployed(workspace: Workspace, names: readonly string[] | undefined): Package[] {
  const selected = selectPackages(workspace, names?.length ? names : undefined);
  const listing = selected.filter(({ name }) => listsFunctions(workspace, name));
  const refused = selected.find((pkg) => !listing.includes(pkg) && names?.includes(pkg.name));
  if (listing.length > 0 && refused === undefined) return listing;
  const terraform = workspace.usesTerraform
    ? `; or, if Terraform sets its code, run ${commandLine("up", workspace)}`
    : "";
  throw new ShipError({
    code: "no-functions",
    message: refused ? `the package ${quote(refused.name)} lists no functions` : "no package lists its functions",
    fix: `give the package functions: [NAME]${terraform}`,
  });
}

export async function buildForDeploy(choosing: Choosing): Promise<Chosen> {
  const { workspace, store, host } = choosing;
  const baseline = baselineOf(choosing);
  const released = Object.entries(choosing.deployed?.packages ?? {});
  const knownVersions = new Map(released.flatMap(([name, one]) => ("hash" in one ? [[name, one]] : [])));
  const [{ built, read }, marked] = await Promise.all([
    withPipeline({ workspace, store, host, knownVersions }, async (pipeline) => ({
      built: await publishAndCompare(withLayers(choosing), pipeline, baseline),
      read: await finalInputsOf(pipeline),
    })),
    listMarked(store, host),
  ]);
  const artifacts = new Map([...built].map(([name, { artifact }]) => [name, artifact]));
  const goal = await withTheRest(artifacts, [], choosing);
  await requireRoomForLayers(goal.artifacts, workspace, store);
  await cancelMarks(store, marked, artifacts, host);
  await noteBuild(workspace, store, goal.artifacts, host, { inputs: read.inputs, carried: goal.carried });
  saveLastBuild(workspace, read, artifacts);
  workspace.keepConfig?.();
  return { goal, artifacts, outcome: outcomeOf([...built.values()], baseline, goal) };
}

export async function chooseForDeploy(id: string, options: RepositoryOptions, choosing: Choosing): Promise<Chosen> {
  const { workspace, store, packages, host } = choosing;
  const release = await chooseById(workspace, store, id, options);
  if (packages.every(({ name }) => !Object.hasOwn(release.packages, name))) {
    throw new ShipError({
      code: "package-unknown",
      message: `release ${release.id} has no package ${listSome(packages.map(({ name }) => quote(name)))}`,
      fix: `choose another release from ${commandLine("history", workspace)}`,
    });
  }
  warnOfKept(
    release.id,
    packages.flatMap(({ name }) => (Object.hasOwn(release.packages, name) ? [] : name)),
    host,
  );
  const own = pick(
    release.packages,
    withLayers(choosing).map(({ name }) => name),
  );
  const artifacts = await confirmArtifacts(workspace, store, { id: release.id, packages: own }, host);
  const goal = await withTheRest(artifacts, [...artifacts.keys()], choosing);
  const baseline = baselineOf(choosing);
  const reports = [...artifacts].map(([name, artifact]) => reportPackage(name, artifact.digest, artifact, baseline));
  return { goal, artifacts, outcome: outcomeOf(reports, baseline, goal) };
}

function withLayers({ workspace, packages }: Choosing): Package[] {
  const names = withTheirLayers(
    workspace,
    packages.map(({ name }) => name),
  );
  return workspace.packages.filter(({ name }) => names.includes(name));
}

/** The other packages are as the pointer has them, or if Terraform deploys them, as the last deployment did. */
async function withTheRest(artifacts: Artifacts, pinned: string[], choosing: Choosing): Promise<Goal> {
  const { workspace, store, pointer, deployed, host } = choosing;
  const others = workspace.packages.map(({ name }) => name).filter((name) => !artifacts.has(name));
  const isTerraforms = (name: string): boolean => workspace.usesTerraform && !listsFunctions(workspace, name);
  const packages = pick(deployed?.packages ?? {}, others.filter(isTerraforms));
  const applied =
    deployed && Object.keys(packages).length > 0
      ? await confirmZips(workspace, store, { ...deployed, packages }, host)
      : [];
  const rest = new Map([...[...pointer.artifacts].filter(([name]) => others.includes(name)), ...applied]);
  const unjudged = workspace.packages
    .map(({ name }) => name)
    .filter((name) => !listsFunctions(workspace, name) || !artifacts.has(name));
  return {
    stack: workspace.stack,
    artifacts: new Map([...rest, ...artifacts]),
    pinned,
    carried: [...rest.keys()],
    unjudged,
  };
}

function baselineOf({ deployed }: Choosing): Baseline | undefined {
  return deployed && releaseBaseline(deployed, "deployment");
}

function outcomeOf(packages: PackageReport[], baseline: Baseline | undefined, goal: Goal): TfvarsOutcome {
  return { baseline, packages, release: releaseIdOf(goal.artifacts), tfvars: "untouched" };
}
