import { copyArtifact, requireHash } from "../publish/copy.ts";
import { type Artifact, imageArtifact } from "../store/artifact.ts";
import { openStore } from "../store/open.ts";
import { builtAt, listReleases, type Release, recordRelease } from "../store/records/releases.ts";
import type { Store } from "../store/store.ts";
import { mapConcurrently } from "../system/concurrency.ts";
import { ShipError } from "../system/errors.ts";
import { type Host, report, step, warn } from "../system/progress.ts";
import { commandLine } from "../terraform/next-steps.ts";
import { readTfvars, requireRootModule } from "../tfvars/file.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { confirmZips } from "./choose/confirm.ts";
import { type ChoiceOptions, chooseRelease } from "./choose/current.ts";
import type { Retry } from "./choose/errors.ts";
import { confirmKeptEntries, warnOfKept } from "./choose/kept-entries.ts";
import { artifactsOf, pinArtifacts } from "./choose/pin.ts";
import { requireOwnReleases } from "./choose/repository.ts";
import type { TfvarsOutcome } from "./compare/outcome.ts";
import { cancelMarks, listMarked } from "./gc-marks.ts";

// Each holds a whole zip in memory.
const COPIES_AT_ONCE = 3;

/** Copies a release of `source`, by default the one that runs, to the stack `target`, and writes that stack's tfvars. */
export async function promote(
  source: Workspace,
  target: Workspace,
  options: ChoiceOptions,
  host: Host,
): Promise<TfvarsOutcome> {
  if (source.stack === target.stack) {
    throw new ShipError({
      code: "usage",
      message: "--from and --to name the same stack",
      fix: `to write a stack's own release, run ${commandLine("pull", source)}`,
    });
  }
  requireRootModule(target);
  const [from, to] = await Promise.all([
    openStore(source.storeSettings(), host),
    openStore(target.storeSettings(), host),
  ]);
  const chooser = { retry: retryOf(source, target), refusesForeignCode: true };
  const release = await chooseRelease(source, from, options, chooser, host);
  await requireOwnReleases(target, to, await listReleases(to, target.stack, 1), options);
  if (release.dirty) {
    const commit = release.commit?.slice(0, 7);
    warn(
      host,
      "dirty-release",
      `release ${release.id} was built with uncommitted changes, so commit ${commit} does not describe it`,
    );
  }
  const promoted = target.packages.filter(({ name }) => Object.hasOwn(release.packages, name));
  const marked = await listMarked(to, host);
  const kept = await confirmKeptEntries(target, to, promoted, readTfvars(target));
  warnOfKept(release.id, [...kept.keys()], host);

  const packages = Object.fromEntries(
    Object.entries(release.packages).filter(([name]) => promoted.some((pkg) => pkg.name === name)),
  );
  const originals = await confirmZips(source, from, { id: release.id, packages }, host);
  const copies = await copyAll(await withUsableImages(originals, target), release, from, to, host);

  const choice = { chosen: new Map(copies), kept };
  const artifacts = artifactsOf(choice);
  await cancelMarks(to, marked, artifacts, host);
  const { commit, dirty, lineage, repository } = release;
  const origin = { commit, dirty, lineage, repository, promoted: { from: source.stack, builtAt: builtAt(release) } };
  await recordRelease(to, target.stack, artifacts, async () => origin);
  return pinArtifacts(target, choice, host);
}

function retryOf(source: Workspace, target: Workspace): Retry {
  const command = `promote --from ${source.stack} --to ${target.stack}`;
  const chosen = { stack: null, configFile: source.configFile };
  return ({ id, terraformWorkspace }) =>
    commandLine(id ? `${command} --release ${id}` : command, chosen, terraformWorkspace);
}

/** Before anything is copied, since an image that the target cannot use stops the promotion. */
async function withUsableImages(
  artifacts: ReadonlyMap<string, Artifact>,
  target: Workspace,
): Promise<Map<string, Artifact>> {
  const usable = new Map(artifacts);
  const store = target.storeSettings();
  for (const [name, artifact] of artifacts) {
    if (artifact.kind !== "image") continue;
    const { imageUsableFrom } = await import("../lambda/image-access.ts");
    usable.set(name, imageArtifact(await imageUsableFrom(artifact.uri, store.kind === "s3" ? store : {})));
  }
  return usable;
}

function copyAll(
  artifacts: ReadonlyMap<string, Artifact>,
  release: Release,
  from: Store,
  to: Store,
  host: Host,
): Promise<[string, Artifact][]> {
  const copy = async ([name, artifact]: [string, Artifact]): Promise<[string, Artifact]> => {
    const released = release.packages[name];
    const isZip = artifact.kind !== "image" && released !== undefined && "hash" in released;
    if (isZip) requireHash(name, artifact, released.hash, from);
    const copied = isZip ? await copyArtifact(name, artifact, from, to) : artifact;
    report(host, name, "done", "");
    return [name, copied];
  };
  return step(host, `Copy release ${release.id} to ${to.location}`, [...artifacts.keys()].sort(), () =>
    mapConcurrently([...artifacts], COPIES_AT_ONCE, copy),
  );
}
