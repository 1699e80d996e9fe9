import type { Artifacts } from "../store/artifact.ts";
import { openStore } from "../store/open.ts";
import { deploymentLog, rollbackLog } from "../store/records/deployments.ts";
import { warnIfReadOnly } from "../store/records/record.ts";
import { type Release, readRelease, releasedPackages, releaseIdOf } from "../store/records/releases.ts";
import type { Store } from "../store/store.ts";
import { ShipError } from "../system/errors.ts";
import { type Host, warn } from "../system/progress.ts";
import { listSome, quote } from "../system/text.ts";
import { siteOf } from "../terraform/site.ts";
import { readOwnTfvars, requireRootModule } from "../terraform/tfvars/file.ts";
import { selectPackages } from "../workspace/packages.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { commandLine } from "./shared/command-line.ts";
import { confirmArtifacts, findRelease, noDeployment } from "./shared/find-release.ts";
import { noteRelease } from "./shared/note-release.ts";
import type { TfvarsOutcome } from "./shared/outcome.ts";
import { pinArtifacts } from "./shared/pin.ts";

export interface RollbackOptions {
  id?: string | undefined;
  only?: readonly string[] | undefined;
}

type Packages = Release["packages"];
type Current = Pick<Release, "id" | "packages">;

/** Writes the tfvars of an earlier release, and records what was taken out of service. */
export async function rollback(workspace: Workspace, options: RollbackOptions, host: Host): Promise<TfvarsOutcome> {
  requireRootModule(workspace);
  const only = options.only && selectPackages(workspace, options.only).map(({ name }) => name);
  const store = await openStore(workspace.store, host);
  const deployed = (await deploymentLog(store, siteOf(workspace)).latest()).map(({ release }) => release);
  const live = deployed[0] === undefined ? undefined : await readRelease(store, workspace.stack, deployed[0]);
  const target =
    options.id === undefined
      ? await previousRelease(workspace, store, deployed, live, only)
      : await findRelease(workspace, store, options.id);

  const tfvars = readOwnTfvars(workspace);
  const inTfvars = tfvars && { id: releaseIdOf(tfvars.artifacts), packages: releasedPackages(tfvars.artifacts) };
  const packages = only ? mix(inTfvars ?? live, target, only, workspace) : target.packages;
  const artifacts = await confirmArtifacts(store, { id: target.id, packages }, host);
  const pinned = only && tfvars ? [...new Set([...tfvars.pinned, ...only])] : [...artifacts.keys()];
  const undeployed = [...artifacts].filter(
    ([name, { digest }]) => live && !pinned.includes(name) && live.packages[name]?.digest !== digest,
  );
  if (undeployed.length > 0) {
    warn(
      host,
      "undeployed-code",
      `tfvars also holds code of ${listSome(undeployed.map(([name]) => quote(name)))} that is not on record as deployed; run lambda-ship pull first to leave it out`,
    );
  }

  await noteRelease(workspace, store, artifacts, host);
  await noteRollback(workspace, store, live ?? inTfvars, artifacts, only, host);
  return pinArtifacts(workspace, artifacts, host, pinned);
}

/** The last release that was deployed before the live one, differs from it, and was not itself rolled back. */
async function previousRelease(
  workspace: Workspace,
  store: Store,
  deployed: readonly string[],
  live: Release | undefined,
  only: readonly string[] | undefined,
): Promise<Release> {
  if (live === undefined) throw noDeployment(workspace);
  const rollbacks = await rollbackLog(store, siteOf(workspace)).latest();
  for (const id of new Set(deployed)) {
    if (id === live.id || rollbacks.some(({ from }) => from === id)) continue;
    const release = await readRelease(store, workspace.stack, id);
    const changing = Object.entries(release?.packages ?? {}).filter(
      ([name, { digest }]) => (only?.includes(name) ?? true) && live.packages[name]?.digest !== digest,
    );
    const returnsWithdrawn = changing.some(([name, { digest }]) =>
      rollbacks.some(({ withdrawn }) => withdrawn[name] === digest),
    );
    if (release && !returnsWithdrawn && (only === undefined || changing.length > 0)) return release;
  }
  throw new ShipError({
    code: "no-earlier-deployment",
    message: `there is no deployment before release ${live.id} to go back to${only ? ` for ${listSome(only.map(quote))}` : ""}`,
    fix: `give a release id from ${commandLine("history", workspace)}`,
  });
}

/** The current packages, with the `only` ones from `target`. */
function mix(current: Current | undefined, target: Release, only: readonly string[], workspace: Workspace): Packages {
  if (current === undefined) throw noDeployment(workspace);
  const absent = only.filter((name) => !Object.hasOwn(target.packages, name));
  if (absent.length > 0) {
    throw new ShipError({
      code: "package-unknown",
      message: `release ${target.id} has no package ${listSome(absent.map(quote))}`,
      fix: `choose another release from ${commandLine("history", workspace)}`,
    });
  }
  return {
    ...current.packages,
    ...Object.fromEntries(Object.entries(target.packages).filter(([name]) => only.includes(name))),
  };
}

async function noteRollback(
  workspace: Workspace,
  store: Store,
  from: Current | undefined,
  to: Artifacts,
  only: readonly string[] | undefined,
  host: Host,
): Promise<void> {
  const withdrawn = Object.entries(from?.packages ?? {})
    .filter(([name, { digest }]) => (only?.includes(name) ?? true) && to.get(name)?.digest !== digest)
    .map(([name, { digest }]) => [name, digest] as const);
  if (from === undefined || withdrawn.length === 0) return;
  const entry = {
    from: from.id,
    to: releaseIdOf(to),
    time: new Date().toISOString(),
    withdrawn: Object.fromEntries(withdrawn),
  };
  await warnIfReadOnly(host, "record the rollback", () =>
    rollbackLog(store, siteOf(workspace)).append(
      entry,
      (newest) => newest.from === entry.from && newest.to === entry.to,
    ),
  );
}
