import type { OpenStack } from "../builders/image/copy.ts";
import type { Artifact, StoredArtifact } from "../store/artifact.ts";
import { Copier, requireHash } from "../store/copy.ts";
import { openStore } from "../store/open.ts";
import { warnIfReadOnly } from "../store/records/record.ts";
import { builtAt, listReleases, type Release, recordRelease } from "../store/records/releases.ts";
import type { Store } from "../store/store.ts";
import { mapConcurrently } from "../system/concurrency.ts";
import { ShipError } from "../system/errors.ts";
import { type Host, report, step, warn } from "../system/progress.ts";
import { quote } from "../system/text.ts";
import { commandLine } from "../terraform/next-steps.ts";
import { readTfvars, requireRootModule } from "../terraform/tfvars/file.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { confirmZips } from "./choose/confirm.ts";
import { type ChoiceOptions, chooseRelease } from "./choose/current.ts";
import type { Retry } from "./choose/errors.ts";
import { confirmKeptEntries, warnOfKept } from "./choose/kept-entries.ts";
import { artifactsOf, pinArtifacts, readLastDeployment } from "./choose/pin.ts";
import { requireOwnReleases } from "./choose/repository.ts";
import type { TfvarsOutcome } from "./compare/outcome.ts";
import { cancelMarks, listMarked } from "./gc/marks.ts";

/** Copies a release of `source`, by default the one that runs, to the stack `target`, and writes that stack's tfvars. */
export async function promote(
  source: Workspace,
  target: Workspace,
  options: ChoiceOptions,
  host: Host,
  choose = chooseRelease,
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
    openStore(source.storeSettings(), host, { mayWrite: true }),
    openStore(target.storeSettings(), host, { mayWrite: true }),
  ]);
  const chooser = { retry: retryOf(source, target), refusesForeignCode: true };
  const [release, newest, marked, pinnedAfter] = await Promise.all([
    choose(source, from, options, chooser, host),
    listReleases(to, target.stack, 1),
    listMarked(to, host),
    readLastDeployment(target, to, host),
  ]);
  await requireOwnReleases(target, to, newest, options);
  if (release.dirty) {
    const commit = release.commit?.slice(0, 7);
    warn(
      host,
      "dirty-release",
      `release ${release.id} was built with uncommitted changes, so commit ${commit} does not describe it`,
    );
  }
  const promoted = target.packages.filter(({ name }) => Object.hasOwn(release.packages, name));
  const kept = await confirmKeptEntries(target, to, promoted, readTfvars(target));
  warnOfKept(release.id, [...kept.keys()], host);

  const packages = Object.fromEntries(
    Object.entries(release.packages).filter(([name]) => promoted.some((pkg) => pkg.name === name)),
  );
  const originals = await confirmZips(source, from, { id: release.id, packages }, host);
  const copies = await copyAll(
    await withUsableImages(originals, { workspace: source, store: from }, { workspace: target, store: to }, host),
    release,
    { from, to, newest: newest[0] },
    host,
  );

  const choice = { chosen: new Map(copies), kept, pinnedAfter };
  const artifacts = artifactsOf(choice);
  await cancelMarks(to, marked, artifacts, host);
  const { commit, dirty, lineage, repository, builders } = release;
  const origin = {
    commit,
    dirty,
    lineage,
    repository,
    builders,
    promoted: { from: source.stack, builtAt: builtAt(release) },
  };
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
  source: OpenStack,
  target: OpenStack,
  host: Host,
): Promise<Map<string, Artifact>> {
  const usable = new Map(artifacts);
  for (const [name, artifact] of artifacts) {
    if (artifact.kind !== "image") continue;
    const { promoteImage } = await import("../builders/image/copy.ts");
    usable.set(name, await promoteImage(name, artifact, source, target));
    if (!source.workspace.packages.some((pkg) => pkg.name === name && pkg.kind === "image" && pkg.recipe)) continue;
    const { tagAsPromoted } = await import("../builders/image/tags.ts");
    await warnIfReadOnly(
      host,
      `tag the image of ${quote(name)} as promoted, which keeps gc --images from deleting it`,
      () => tagAsPromoted(artifact, [source.workspace, target.workspace]),
    );
  }
  return usable;
}

function copyAll(
  artifacts: ReadonlyMap<string, Artifact>,
  release: Release,
  { from, to, newest }: { from: Store; to: Store; newest: Release | undefined },
  host: Host,
): Promise<[string, Artifact][]> {
  const copier = new Copier(from, to);
  const copy = async ([name, artifact]: [string, Artifact]): Promise<[string, Artifact]> => {
    const released = release.packages[name];
    const isZip = artifact.kind !== "image" && released !== undefined && "hash" in released;
    if (isZip) requireHash(name, artifact, released.hash, from);
    const there = newest?.packages[name];
    const known = there && "hash" in there && there.digest === artifact.digest ? there : undefined;
    const status = (detail: string): void => report(host, name, "working", detail);
    const copied = isZip ? await copier.copy({ name, artifact: artifact as StoredArtifact, known, status }) : artifact;
    report(host, name, "done", "");
    return [name, copied];
  };
  return step(host, `Copy release ${release.id} to ${to.location}`, [...artifacts.keys()].sort(), () =>
    mapConcurrently([...artifacts], to.concurrency, copy),
  );
}
