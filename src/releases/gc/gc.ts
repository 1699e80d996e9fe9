import { openStore } from "../../store/open.ts";
import { partsOf } from "../../store/records/marks.ts";
import type { Store } from "../../store/store.ts";
import { ShipError } from "../../system/errors.ts";
import { type Host, step } from "../../system/progress.ts";
import { cacheDirOf } from "../../workspace/state-folder.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { RepositoryOptions } from "../choose/repository.ts";
import { storeToCollect } from "./buckets.ts";
import { type Action, actionFor, type Collection, collectGarbage, type Garbage, type Marks } from "./collect.ts";
import { type CacheTrim, trimCache } from "./local-cache.ts";
import { takeSurvey } from "./survey.ts";
import { findUnusedZips } from "./zips.ts";

export interface GcOptions extends RepositoryOptions {
  /** Left out, the host is asked, if it can be. */
  yes?: boolean | undefined;
  keep?: number | undefined;
  olderThanMs?: number | undefined;
  graceMs?: number | undefined;
  liveCheck?: boolean | undefined;
  cacheBytes?: number | undefined;
  images?: boolean | undefined;
  versions?: boolean | undefined;
}

/** What was done with it; if gc only reported, what would be. */
interface Collected {
  /** In bytes. */
  size: number;
  /** What was done with it, or would be. `keep`: it came into use while gc ran. */
  action: Action;
}

export interface GcOutcome {
  /** False if it only reported. */
  applied: boolean;
  /** How many zips are in use. */
  kept: number;
  /** The other zips. */
  unreferenced: (Collected & { name: string; digest: string })[];
  /** With `images`: those that nothing refers to. */
  images: (Collected & { uri: string })[];
  /** With `versions`: the published versions that nothing refers to. */
  versions: (Collected & { arn: string })[];
  /** What trimming `.lambda-ship/cache` frees. */
  cache: CacheTrim;
}

interface Plan {
  marks: Marks;
  collections: Collection[];
  garbage: Garbage[];
  actions: Map<Garbage["id"], Action>;
  zipCount: number;
}

const DAY_MS = 86_400_000;

export async function gc(workspace: Workspace, options: GcOptions, host: Host): Promise<GcOutcome> {
  const { keep = 10, olderThanMs = 30 * DAY_MS, graceMs = DAY_MS, cacheBytes = 2e9, liveCheck = true } = options;
  const limits = { ...options, keep, graceMs, liveCheck, sinceMs: Date.now() - olderThanMs };
  if (options.images) requireSharedStore(workspace);
  const store = await openStore(storeToCollect(workspace), host);
  const read = (): Promise<Plan> => step(host, "Read references", [], () => makePlan(workspace, store, limits, host));

  let plan = await read();
  const applied = options.yes ?? (await isApproved(plan, host));
  if (applied && options.yes === undefined) {
    // The user may have taken minutes to answer, and a build or a rollback may have started to use an artifact.
    const approved = plan.actions;
    plan = await read();
    for (const [id, action] of plan.actions) if (approved.get(id) !== action) plan.actions.set(id, "wait");
  }
  const { marks, collections, garbage, actions, zipCount } = plan;
  if (applied) {
    await step(host, "Mark and delete", [], async () => {
      for (const collection of collections)
        for (const id of await collectGarbage(store, collection, marks, actions)) actions.set(id, "keep");
      await store.tidy(Date.now() - graceMs);
    });
  }

  const listed = <Name>(kind: Garbage["kind"], name: (one: Garbage) => Name): (Name & Collected)[] =>
    garbage
      .filter((one) => one.kind === kind)
      .map((one) => ({ ...name(one), size: one.size, action: actions.get(one.id) as Action }));
  const unreferenced = listed(undefined, ({ id }) => ({ name: partsOf(id)[0], digest: partsOf(id)[1] }));
  return {
    applied,
    kept: zipCount - unreferenced.length,
    unreferenced,
    images: listed("image", ({ label }) => ({ uri: label })),
    versions: listed("version", ({ label }) => ({ arn: label })),
    cache: trimCache(cacheDirOf(workspace), limits.sinceMs, cacheBytes, applied),
  };
}

async function makePlan(
  workspace: Workspace,
  store: Store,
  options: GcOptions & { keep: number; graceMs: number; liveCheck: boolean; sinceMs: number },
  host: Host,
): Promise<Plan> {
  const survey = await takeSurvey(workspace, store, options, host);
  const zips = await findUnusedZips(survey);
  const collections: Collection[] = [zips];
  if (options.images) collections.push(await (await import("./images.ts")).findUnusedImages(survey));
  if (options.versions) collections.push(await (await import("./versions.ts")).findUnusedVersions(survey));
  const garbage = collections.flatMap((one) => one.garbage);
  const actions = new Map(garbage.map((one) => [one.id, actionFor(one, survey.marks, options.graceMs)]));
  return { marks: survey.marks, collections, garbage, actions, zipCount: zips.total };
}

async function isApproved({ garbage, actions }: Plan, { ask }: Host): Promise<boolean> {
  const changes = garbage.flatMap(({ id, label }) => (actions.get(id) === "wait" ? [] : `${actions.get(id)} ${label}`));
  return changes.length > 0 && (await ask?.("Collect these artifacts?", changes.join("\n"))) === true;
}

function requireSharedStore(workspace: Workspace): void {
  if (workspace.storeSettings().kind === "s3") return;
  throw new ShipError({
    code: "usage",
    message: "--images needs an S3 store: a local one does not know which images other checkouts have deployed",
    fix: "set store.bucket and store.prefix, or leave out --images",
  });
}
