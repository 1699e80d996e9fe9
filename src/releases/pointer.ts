// The pointer has the code that `deploy` last gave each package's functions. Another repository's Terraform reads it,
// so that a new or replaced function starts with that code.

import type { Artifacts } from "../store/artifact.ts";
import { stackFolder } from "../store/records/record.ts";
import { RECORDS_FOLDER, type Store } from "../store/store.ts";
import { formatTfvars, parseTfvars, type Tfvars } from "../terraform/tfvars/text.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** `pinned` are the packages that a rollback has chosen. */
export type Pointer = Pick<Tfvars, "artifacts" | "pinned">;

const POINTERS_FOLDER = "current";

const EMPTY: Pointer = { artifacts: new Map(), pinned: [] };

/** Below the store's prefix. */
export function pointerKey(stack: string | null): string {
  return `${RECORDS_FOLDER}/${pathOf(stack)}`;
}

/** One that is missing or damaged has no entries. */
export async function readPointer(workspace: Workspace, store: Store): Promise<Pointer> {
  return (await readAt(pathOf(workspace.stack), workspace, store)).pointer ?? EMPTY;
}

/** By path. Undefined for one that is damaged. */
export async function readAllPointers(workspace: Workspace, store: Store): Promise<Map<string, Pointer | undefined>> {
  const paths = (await store.listRecords(POINTERS_FOLDER)).map(({ path }) => `${POINTERS_FOLDER}/${path}`);
  const read = async (path: string) => [path, (await readAt(path, workspace, store)).pointer] as const;
  return new Map(await Promise.all(paths.map(read)));
}

/**
 * Sets these entries, and writes nothing if they are set. No entry is ever removed: Terraform that still names it
 * could not plan.
 */
export async function updatePointer(
  workspace: Workspace,
  store: Store,
  entries: Artifacts,
  { arePinned = false } = {},
): Promise<void> {
  const path = pathOf(workspace.stack);
  for (;;) {
    const { pointer, tag } = await readAt(path, workspace, store);
    const text = textOf(withEntries(pointer ?? EMPTY, entries, arePinned), workspace);
    if (pointer && text === textOf(pointer, workspace)) return;
    if (await store.writeRecord(path, Buffer.from(text), tag)) return;
  }
}

/** Whether `updatePointer` would leave it as it is. */
export function hasEntries(pointer: Pointer, entries: Artifacts, workspace: Workspace): boolean {
  return textOf(withEntries(pointer, entries, false), workspace) === textOf(pointer, workspace);
}

function withEntries({ artifacts, pinned }: Pointer, entries: Artifacts, arePinned: boolean): Pointer {
  return {
    artifacts: new Map([...artifacts, ...entries]),
    pinned: [...pinned.filter((name) => !entries.has(name)), ...(arePinned ? entries.keys() : [])],
  };
}

async function readAt(path: string, { root }: Workspace, store: Store): Promise<{ pointer?: Pointer; tag?: string }> {
  const raw = await store.readRecord(path);
  const pointer = raw && parseTfvars(raw.bytes.toString(), `${store.location}/${RECORDS_FOLDER}/${path}`, root);
  return { ...(pointer && { pointer }), ...(raw && { tag: raw.tag }) };
}

function textOf({ artifacts, pinned }: Pointer, { stack, root }: Workspace): string {
  return formatTfvars({ stack, artifacts, pinned }, root);
}

function pathOf(stack: string | null): string {
  return `${POINTERS_FOLDER}/${stackFolder(stack)}.json`;
}
