import { openStore } from "../../store/open.ts";
import { listMarks, type Mark, markPath, readMark, type ZipId, zipId } from "../../store/records/marks.ts";
import { readListsPath } from "../../store/records/reads.ts";
import { type Found, newerFormat } from "../../store/records/record.ts";
import type { ListedZip, Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { type Host, step } from "../../system/progress.ts";
import { cacheDirOf } from "../../workspace/state-folder.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type RepositoryOptions, requireOwnReleases } from "../choose/repository.ts";
import { storeToCollect } from "./buckets.ts";
import { type Action, actionFor, collectGarbage, type Garbage, type Planned } from "./collect.ts";
import { LiveCode } from "./live.ts";
import { type CacheTrim, trimCache } from "./local-cache.ts";
import { hashesByVersion, RecordDropper, readAllRecords, type StoreRecords } from "./records.ts";
import { namedZips, stacksSharingStore } from "./references.ts";

export interface GcOptions extends RepositoryOptions {
  /** Left out, the host is asked, if it can be. */
  yes?: boolean | undefined;
  keep?: number | undefined;
  olderThanMs?: number | undefined;
  graceMs?: number | undefined;
  liveCheck?: boolean | undefined;
  cacheBytes?: number | undefined;
}

export interface GcOutcome {
  /** False if it only reported. */
  applied: boolean;
  /** How many artifacts are in use. */
  kept: number;
  /** The others, and what was done with each; if not applied, what would be. */
  unreferenced: { name: string; digest: string; size: number; action: Action }[];
  cache: CacheTrim;
}

interface Survey {
  records: StoreRecords;
  zips: Map<ZipId, ListedZip[]>;
  marks: Map<ZipId, Found<Mark> | undefined>;
  garbage: Garbage[];
}

const DAY_MS = 86_400_000;

export async function gc(workspace: Workspace, options: GcOptions, host: Host): Promise<GcOutcome> {
  const { olderThanMs = 30 * DAY_MS, graceMs = DAY_MS, cacheBytes = 2e9 } = options;
  const sinceMs = Date.now() - olderThanMs;
  const store = await openStore(storeToCollect(workspace), host);
  const find = (): Promise<Survey> =>
    step(host, "Read references", [], () => findGarbage(workspace, store, options, sinceMs, host));
  const plan = ({ garbage }: Survey): Planned[] =>
    garbage.map((one) => ({ garbage: one, action: actionFor(one, graceMs) }));

  let findings = await find();
  let planned = plan(findings);
  const applied = options.yes ?? (await isApproved(planned, host));
  if (applied && options.yes === undefined) {
    // The user may have taken minutes to answer, and a build or a rollback may have started to use an artifact.
    const approved = new Set(planned.map(describe));
    findings = await find();
    planned = plan(findings).map((one) => (approved.has(describe(one)) ? one : { ...one, action: "wait" }));
  }
  const done = applied
    ? await step(host, "Mark and delete", [], () => collect(store, findings, planned, graceMs))
    : planned;

  const unreferenced = done.map(({ garbage: { versions }, action }) => {
    const { name, digest } = versions[0] as ListedZip;
    return { name, digest, size: versions.reduce((total, { size }) => total + size, 0), action };
  });
  const cache = trimCache(cacheDirOf(workspace), sinceMs, cacheBytes, applied);
  return { applied, kept: findings.zips.size - unreferenced.length, unreferenced, cache };
}

async function isApproved(planned: readonly Planned[], { ask }: Host): Promise<boolean> {
  const changes = planned.filter(({ action }) => action === "mark" || action === "delete");
  return changes.length > 0 && (await ask?.("Collect these artifacts?", changes.map(describe).join("\n"))) === true;
}

function describe({ garbage: { versions }, action }: Planned): string {
  const { name, digest } = versions[0] as ListedZip;
  return `${action} ${name}/${digest}`;
}

async function findGarbage(
  workspace: Workspace,
  store: Store,
  options: GcOptions,
  sinceMs: number,
  host: Host,
): Promise<Survey> {
  // Read the marks first. If a build cancels one after this, its ETag changes, and our delete is refused.
  const marks = new Map(
    await mapConcurrently(
      [...(await listMarks(store))],
      store.concurrency,
      async (id) => [id, await readMark(store, id)] as const,
    ),
  );
  const inventory = await store.inventory();
  const newest = Math.max(...inventory.formats);
  if (newest > 1) throw newerFormat(`part of ${store.location}`, newest);
  const zips = new Map<ZipId, ListedZip[]>();
  for (const zip of inventory.zips) {
    const id = zipId(zip.name, zip.digest);
    zips.set(id, [...(zips.get(id) ?? []), zip]);
  }

  const records = await readAllRecords(store);
  await requireOwnReleases(workspace, store, records.releases, options);
  const stacks = stacksSharingStore(workspace, records, host);
  const named = namedZips(stacks, records, { keep: options.keep ?? 10, sinceMs });
  const live = options.liveCheck !== false ? await LiveCode.read(stacks, records) : undefined;

  const hashes = hashesByVersion(records);
  const garbage = await mapConcurrently([...zips], store.concurrency, async ([id, listed]): Promise<Garbage[]> => {
    const mark = marks.get(id);
    const adoptedMs = mark?.value?.state === "cancelled" ? Date.parse(mark.value.time) : 0;
    if (named.has(id) || live?.running.has(id)) return [];
    if (adoptedMs > sinceMs || listed.some(({ modifiedMs }) => modifiedMs > sinceMs)) return [];
    const versions: ListedZip[] = [];
    for (const zip of listed) {
      const hash = hashes.get(`${zip.digest} ${zip.version}`) ?? (await store.hashIfOurs(zip));
      if (live?.has(zip, hash)) return [];
      if (hash !== undefined) versions.push(zip);
    }
    return versions.length > 0 ? [{ id, versions, mark }] : [];
  });
  return { records, zips, marks, garbage: live?.withoutUnproven(garbage.flat(), workspace, host) ?? garbage.flat() };
}

async function collect(
  store: Store,
  { records, zips, marks }: Survey,
  planned: readonly Planned[],
  graceMs: number,
): Promise<Planned[]> {
  const dropper = new RecordDropper(store, records);
  const unreferenced = new Set(planned.map(({ garbage }) => garbage.id));
  const outdated: string[] = [];
  for (const [id, mark] of marks) {
    if (!zips.has(id)) {
      // Left by a run that was interrupted, or the zip was deleted by hand. A build may have brought it back by now.
      const [name, digest] = id.split("/") as [string, string];
      if ((await store.zipSize(name, digest)) === undefined) await dropper.drop([id]);
    }
    // A cancelled mark stays: its time is when the zip was last adopted.
    else if (unreferenced.has(id) || mark?.value?.state === "cancelled") continue;
    outdated.push(markPath(id));
  }
  await store.deleteRecords(outdated);
  const done = await collectGarbage(store, planned, dropper);
  const deleted = new Set(done.flatMap(({ garbage, action }) => (action === "delete" ? garbage.id : [])));
  const nameOf = (id: ZipId): string => id.slice(0, id.indexOf("/"));
  const left = new Set([...zips.keys()].filter((id) => !deleted.has(id)).map(nameOf));
  await store.deleteRecords(
    [...new Set([...deleted].map(nameOf))].filter((name) => !left.has(name)).map(readListsPath),
  );
  await store.tidy(Date.now() - graceMs);
  return done;
}
