import { listMarks, readMark, type ZipId } from "../../store/records/marks.ts";
import { newerFormat } from "../../store/records/record.ts";
import type { Inventory, Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import type { Host } from "../../system/progress.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type RepositoryOptions, requireOwnReleases } from "../choose/repository.ts";
import type { Marks } from "./collect.ts";
import { LiveCode } from "./live.ts";
import { RecordDropper, readAllRecords, type StoreRecords, zipsOf } from "./records.ts";
import { findKept, type Kept, type Retention, stacksSharingStore, zipsInPointers, zipsInTfvars } from "./references.ts";

/** All that gc knows of what is in use. */
export interface Survey {
  workspace: Workspace;
  store: Store;
  host: Host;
  /** What happened after this moment is kept. */
  sinceMs: number;
  marks: Marks;
  inventory: Inventory;
  records: StoreRecords;
  dropper: RecordDropper;
  kept: Kept;
  /** The zips and images of the tfvars files and pointers, of the kept releases, and of those that run. */
  named: ReadonlySet<ZipId>;
  /** Undefined if Lambda was not asked. */
  live: LiveCode | undefined;
}

export async function takeSurvey(
  workspace: Workspace,
  store: Store,
  options: Retention & RepositoryOptions & { liveCheck: boolean },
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

  const records = await readAllRecords(store);
  await requireOwnReleases(workspace, store, records.releases, options);
  const stacks = stacksSharingStore(workspace, records, host);
  const kept = findKept(records, options);
  const onRecord = [
    ...kept.releases.flatMap(zipsOf),
    ...stacks.flatMap(zipsInTfvars),
    ...(await zipsInPointers(workspace, store)),
  ];
  const live = options.liveCheck ? await LiveCode.read(stacks, records) : undefined;
  const named = new Set([...onRecord, ...(live?.running ?? [])]);
  const dropper = new RecordDropper(store, records);
  return { workspace, store, host, sinceMs: options.sinceMs, marks, inventory, records, dropper, kept, named, live };
}
