import type { OpenStack } from "../builders/image/copy.ts";
import type { Artifact, StoredArtifact } from "../store/artifact.ts";
import { Copier, requireHash } from "../store/copy.ts";
import { openStore } from "../store/open.ts";
import { unlessUnreadable, warnIfReadOnly } from "../store/records/record.ts";
import {
  admitRelease,
  builtAt,
  listReleases,
  type Release,
  recordRelease,
  releaseIdOf,
} from "../store/records/releases.ts";
import type { Store } from "../store/store.ts";
import { mapConcurrently } from "../system/concurrency.ts";
import { ShipError } from "../system/errors.ts";
import { type Host, report, step, warn } from "../system/progress.ts";
import { quote } from "../system/text.ts";
import { destinationOf } from "../terraform/destination.ts";
import { commandLine } from "../terraform/next-steps.ts";
import { readTfvars, requireRootModule } from "../terraform/tfvars/file.ts";
import { sourceOf } from "../workspace/stack-source.ts";
import { unlessUnset } from "../workspace/variables.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { requireFitValues } from "./built-in-values.ts";
import { confirmZips } from "./choose/confirm.ts";
import { type ChoiceOptions, chooseRelease } from "./choose/current.ts";
import type { Retry } from "./choose/errors.ts";
import { confirmKeptEntries, warnOfKept } from "./choose/kept-entries.ts";
import { artifactsOf, type Choice, pinArtifacts, readLastDeployment } from "./choose/pin.ts";
import { requireOwnReleases } from "./choose/repository.ts";
import type { TfvarsOutcome } from "./compare/outcome.ts";
import { cancelMarks, listMarked } from "./gc/marks.ts";
import { requireNotRolledBack } from "./old-code/in-build.ts";
import { readRecentTimeline } from "./old-code/old-code.ts";
import { requireItsSource, requireProven } from "./protection.ts";

/** Copies a release of `source`, by default the one that runs, to the stack `target`, and writes that stack's tfvars. */
export async function promote(
  source: Workspace,
  target: Workspace,
  options: ChoiceOptions & { allowOldCode?: boolean | undefined },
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
  requireItsSource(source, target);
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
  await requireProven(release, source, from, target);
  requireCommitted(release, source, options, chooser.retry, host);
  requireFitValues(release, target, host);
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
  const { commit, dirty, lineage, repository, builders, values } = release;
  const origin = {
    commit,
    dirty,
    lineage,
    repository,
    builders,
    values,
    promoted: { from: source.stack, builtAt: builtAt(release) },
  };
  await recordRelease(to, target.stack, artifacts, async () => origin);
  if (sourceOf(target)) await admitRelease(to, target.stack, releaseIdOf(artifacts), origin);
  // After the release is on record, so that `allow` can name it.
  if (!options.allowOldCode) await refuseRolledBack(target, to, choice, host);
  return pinArtifacts(target, choice, host);
}

/** A plain apply of the tfvars would bring that code back unchecked. */
async function refuseRolledBack(workspace: Workspace, store: Store, choice: Choice, host: Host): Promise<void> {
  if (unlessUnset(() => destinationOf(workspace)) === undefined) return;
  const digests = Object.fromEntries([...choice.chosen].map(([name, { digest }]) => [name, digest]));
  await unlessUnreadable(host, "look for rollbacks", async () => {
    const recent = await readRecentTimeline(workspace, store);
    await requireNotRolledBack(
      { workspace, store, digests, recent, release: releaseIdOf(artifactsOf(choice)) },
      "promotion",
    );
  });
}

/** What runs on a dev stack may be anyone's last save, so that is promoted only by its id. */
function requireCommitted(release: Release, source: Workspace, { id }: ChoiceOptions, retry: Retry, host: Host): void {
  const isDraft = release.dev ? release.dirty !== false : release.dirty && source.allowsDev;
  if (isDraft && id === undefined) {
    throw new ShipError({
      code: "release-uncommitted",
      message: `release ${release.id}, which runs in ${quote(source.stack as string)}, has changes that were never committed`,
      fix: `commit them, and run ${commandLine("up", source)}; or, to promote it as it is, run ${retry({ id: release.id })}`,
    });
  }
  if (!release.dirty) return;
  const message = `release ${release.id} was built with uncommitted changes, so commit ${release.commit?.slice(0, 7)} does not describe it`;
  warn(host, "dirty-release", message);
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
