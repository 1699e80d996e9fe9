import * as z from "zod/mini";
import { sha256 } from "../../system/hash.ts";
import { compareText } from "../../system/text.ts";
import { NAME_PATTERN } from "../../workspace/schema.ts";
import type { Artifacts } from "../artifact.ts";
import type { Store } from "../store.ts";
import { RecordFolder } from "./folder.ts";
import { lineageSchema, repositorySchema } from "./origin.ts";
import { digestSchema, readRecord, requireIntact, stackFolder, writeRecord } from "./record.ts";
import { referenceTo, zipReferenceSchema } from "./zip-reference.ts";

export const releaseIdSchema = z.string().check(z.regex(/^[0-9a-f]{12}$/));

/** By package and variable: a short check of the value, and the stack whose name it was. */
const valuesSchema = z.record(
  z.string(),
  z.record(z.string(), z.object({ check: z.string(), stack: z.optional(z.string()) })),
);
export type BuiltInValues = z.infer<typeof valuesSchema>;

export const releaseSchema = z.object({
  id: releaseIdSchema,
  /** When the stack got it: by a build, or by a promotion. */
  time: z.string(),
  commit: z.nullable(z.string()),
  /** Whether it was built with uncommitted changes. */
  dirty: z.nullish(z.boolean()),
  /** Whether only `dev` has built it. It is then no release to go back to, or to keep. */
  dev: z.optional(z.boolean()),
  lineage: z.optional(lineageSchema),
  repository: z.optional(repositorySchema),
  promoted: z.optional(z.object({ from: z.nullable(z.string()), builtAt: z.string() })),
  /** The release to which a protected stack added the packages that it builds. The origin is that release's. */
  completes: z.optional(releaseIdSchema),
  values: z.optional(valuesSchema),
  /** What made each zip, which says how much of its contents is known. */
  builders: z.optional(z.record(z.string(), z.string())),
  packages: z.record(
    z.string().check(z.regex(NAME_PATTERN)),
    z.union([zipReferenceSchema, z.object({ digest: digestSchema, image: z.string() })]),
  ),
});

/** A set of artifacts that a stack once had. */
export type Release = z.infer<typeof releaseSchema>;
export type ReleasedPackage = Release["packages"][string];
/** Where a release came from. */
export type Origin = Omit<Release, "id" | "time" | "packages">;

export function builtAt({ time, promoted }: Release): string {
  return promoted?.builtAt ?? time;
}

/** From the digests alone, so the same code has the same id in every stack. */
export function releaseIdOf(packages: Iterable<readonly [string, { digest: string }]>): string {
  const lines = [...packages].sort(([a], [b]) => compareText(a, b)).map(([name, { digest }]) => `${name} ${digest}\n`);
  return sha256(lines.join("")).slice(0, 12);
}

function releasePath(stack: string | null, id: string): string {
  return `releases/${stackFolder(stack)}/${id}.json`;
}

/**
 * Records the release, unless the stack has it already from something other than `dev`. Its origin is asked for only
 * then.
 */
export async function recordRelease(
  store: Store,
  stack: string | null,
  artifacts: Artifacts,
  origin: () => Promise<Origin>,
  isDev = false,
): Promise<void> {
  const id = releaseIdOf(artifacts);
  const existing = await readRecord(store, releasePath(stack, id), releaseSchema);
  if (existing?.value && (isDev || !existing.value.dev)) return;
  const release: Release = {
    id,
    ...(await origin()),
    dev: isDev || undefined,
    time: new Date().toISOString(),
    packages: releasedPackages(artifacts),
  };
  const updateIndex = async (): Promise<void> => (await listFolder(store, stack).catch(() => undefined))?.updateIndex();
  await Promise.all([writeRecord(store, releasePath(stack, id), release, existing?.tag), updateIndex()]);
}

/** If a release was first built from uncommitted changes, records the clean commit that builds the same code. */
export async function replaceDirtyOrigin(
  store: Store,
  stack: string | null,
  id: string,
  origin: Origin,
): Promise<void> {
  const found = await readRecord(store, releasePath(stack, id), releaseSchema);
  if (found?.value?.dirty && origin.dirty === false)
    await writeRecord(store, releasePath(stack, id), { ...found.value, ...origin }, found.tag);
}

/** A protected stack may have built the same code itself before. Records that it has now come by promotion. */
export async function admitRelease(store: Store, stack: string | null, id: string, origin: Origin): Promise<void> {
  const found = await readRecord(store, releasePath(stack, id), releaseSchema);
  const isAdmitted = found?.value?.promoted?.from === origin.promoted?.from && found?.value?.dirty === origin.dirty;
  if (found?.value && !isAdmitted)
    await writeRecord(store, releasePath(stack, id), { ...found.value, ...origin }, found.tag);
}

export function releasedPackages(artifacts: Artifacts): Release["packages"] {
  const packages = [...artifacts]
    .sort(([a], [b]) => compareText(a, b))
    .map(([name, artifact]): [string, ReleasedPackage] => [
      name,
      artifact.kind === "image" ? { digest: artifact.digest, image: artifact.uri } : referenceTo(artifact),
    ]);
  return Object.fromEntries(packages);
}

export function readRelease(store: Store, stack: string | null, id: string): Promise<Release | undefined> {
  return requireIntact(store, releasePath(stack, id), releaseSchema);
}

export async function listReleaseIds(store: Store, stack: string | null): Promise<string[]> {
  return (await listFolder(store, stack)).listed.map(({ path }) => path.slice(0, 12));
}

function listFolder(store: Store, stack: string | null): Promise<RecordFolder> {
  return RecordFolder.list(store, `releases/${stackFolder(stack)}`, /^[0-9a-f]{12}\.json$/);
}

/** The stack's newest `max` releases, newest first. */
export async function listReleases(
  store: Store,
  stack: string | null,
  max = Number.POSITIVE_INFINITY,
): Promise<Release[]> {
  const folder = await listFolder(store, stack);
  const listed = folder.listed.toSorted((a, b) => b.modifiedMs - a.modifiedMs);
  // S3's times are in whole seconds, so ties are broken by the time inside the records.
  const cutOff = listed[max - 1]?.modifiedMs ?? 0;
  const candidates = listed.filter(({ modifiedMs }) => modifiedMs >= cutOff);
  return (await folder.read(candidates, releaseSchema))
    .filter((release) => release !== undefined)
    .sort((a, b) => compareText(b.time, a.time))
    .slice(0, max);
}
