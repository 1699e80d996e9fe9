import { isDeepStrictEqual } from "node:util";
import type { InputsSeen } from "../../builders/last-build/saved-inputs.ts";
import type { Artifacts } from "../../store/artifact.ts";
import { type DeployedFunction, type Deployment, deploymentLog } from "../../store/records/deployments.ts";
import { unlessUnreadable, warnIfReadOnly } from "../../store/records/record.ts";
import {
  listReleases,
  type Origin,
  recordRelease,
  releaseIdOf,
  replaceDirtyOrigin,
} from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { type Host, warn } from "../../system/progress.ts";
import { compareText } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { findOtherRepository } from "../choose/repository.ts";
import { type Goal, isBuiltHere } from "../goal.ts";
import { describeCheckout, readHead } from "./checkout.ts";
import { type LoggedFlags, signEntry } from "./signature.ts";
import { readTimeline, withdraws } from "./timeline.ts";

/**
 * Puts these artifacts on record as a release that this checkout built, and returns its id. `described` is from
 * `describeCheckout`, if that has been started. The `carried` packages were built earlier.
 */
export async function noteBuild(
  workspace: Workspace,
  store: Store,
  artifacts: Artifacts,
  host: Host,
  {
    isDev = false,
    described,
    inputs,
    carried = [],
  }: {
    isDev?: boolean;
    described?: Promise<Origin> | undefined;
    inputs?: InputsSeen;
    carried?: readonly string[] | undefined;
  } = {},
): Promise<string> {
  const origin = async (): Promise<Origin> => {
    const checkout = described ?? describeCheckout(workspace, inputs);
    if (!isDev) await warnOfSharedPrefix(workspace, store, checkout, host);
    const own = await checkout;
    const isTainted = own.dirty === false && !(await wereCommitted(workspace, store, artifacts, carried));
    return { ...own, ...(isTainted && { dirty: true }), builders: buildersOf(workspace) };
  };
  await warnIfReadOnly(host, "record the release", () =>
    recordRelease(store, workspace.stack, artifacts, origin, isDev),
  );
  return releaseIdOf(artifacts);
}

/** Whether a clean commit built each of these packages' artifacts. */
async function wereCommitted(
  { stack }: Workspace,
  store: Store,
  artifacts: Artifacts,
  names: readonly string[],
): Promise<boolean> {
  const clean = names.length === 0 ? [] : (await listReleases(store, stack)).filter(({ dirty }) => dirty === false);
  return names.every((name) => clean.some(({ packages }) => packages[name]?.digest === artifacts.get(name)?.digest));
}

/** Puts these artifacts on record as a release. By default it has no commit, as when it mixes two others. */
export async function noteRelease(
  { stack }: Workspace,
  store: Store,
  artifacts: Artifacts,
  host: Host,
  origin: () => Promise<Origin> = async () => ({ commit: null }),
): Promise<string> {
  await warnIfReadOnly(host, "record the release", () => recordRelease(store, stack, artifacts, origin));
  return releaseIdOf(artifacts);
}

/** What a passing verification saw. */
export interface Verified {
  goal: Goal;
  functions: readonly DeployedFunction[];
  /** Whether this run set out to deploy the release, rather than only to look. */
  isDeliberate: boolean;
  flags?: LoggedFlags | undefined;
}

/** Puts a release on record as running. Repeating it writes nothing. Returns the release's id. */
export async function noteDeployment(
  workspace: Workspace,
  store: Store,
  verified: Verified,
  host: Host,
): Promise<string> {
  const { artifacts, carried = [], unjudged = [] } = verified.goal;
  const isOfCheckout = isBuiltHere(verified.goal);
  const release = await (isOfCheckout
    ? noteBuild(workspace, store, artifacts, host, { carried })
    : noteRelease(workspace, store, artifacts, host));
  const destination = destinationOf(workspace);
  await warnIfReadOnly(host, "record the deployment", async () => {
    const timeline = await readTimeline(store, destination, { deployments: 1, attempts: 1, rollbacks: 1 });
    const [last] = timeline.deployments;
    const standing = last?.functions?.filter((one) => unjudged.includes(one.package)) ?? [];
    const functions = [...verified.functions, ...standing].sort((a, b) => compareText(a.arn, b.arn));
    // `pull && verify` on a schedule may come between a rollback and its apply, and must not cancel the rollback.
    const onlyLooks = !verified.isDeliberate && !isOfCheckout;
    if (onlyLooks && timeline.since(last).some((event) => withdraws(event, release))) return;

    const head = isOfCheckout ? await readHead(workspace.root) : undefined;
    // gc keeps all that was built since the last deployment, so a later build makes this one news.
    const [built] = await listReleases(store, workspace.stack, 1);
    const isSettled = timeline.since(last).length === 0 && !(built && last && built.time > last.time);
    // Through JSON, as the record has been, which drops what is undefined.
    const recorded: unknown = JSON.parse(JSON.stringify(functions));
    const isRepeat = (newest: Deployment, number: number): boolean =>
      (isSettled || number !== last?.number) &&
      newest.release === release &&
      isDeepStrictEqual(newest.functions, recorded);
    if (!(last && isRepeat(last, last.number))) {
      const signature = await signEntry(workspace, verified.flags ?? {});
      const entry = { release, time: new Date().toISOString(), functions, ...head, ...signature };
      await deploymentLog(store, destination).append(entry, isRepeat);
    }
    if (head && verified.isDeliberate && carried.length === 0)
      await replaceDirtyOrigin(store, workspace.stack, release, await describeCheckout(workspace));
  });
  return release;
}

function buildersOf({ packages }: Workspace): Record<string, string> {
  const builders = packages.map((pkg) => {
    if (pkg.kind !== "source") return [pkg.name, pkg.kind];
    // The line may have made the files, with a bundler of its own.
    return [pkg.name, pkg.build.use === "files" && pkg.before !== undefined ? "before" : pkg.build.use];
  });
  return Object.fromEntries(builders);
}

async function warnOfSharedPrefix(
  workspace: Workspace,
  store: Store,
  checkout: Promise<Origin>,
  host: Host,
): Promise<void> {
  const newest = await unlessUnreadable(host, "read the last release", () => listReleases(store, workspace.stack, 1));
  const other = await findOtherRepository(workspace, newest ?? [], (await checkout).repository);
  if (other === undefined) return;
  warn(
    host,
    "prefix-shared",
    `another repository builds into ${store.location}: ${other}; give each its own store.prefix`,
  );
}
