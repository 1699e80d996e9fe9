import { describeMaker } from "../../releases/log/checkout.ts";
import type { StoredArtifact } from "../../store/artifact.ts";
import { type BuildWarning, type Need, readFingerprint, writeFingerprint } from "../../store/records/fingerprints.ts";
import type { Pin } from "../../store/records/pins.ts";
import { addReadLists, type ReadList, type StoredLists } from "../../store/records/reads.ts";
import { warnIfReadOnly } from "../../store/records/record.ts";
import type { Store } from "../../store/store.ts";
import { sha256 } from "../../system/hash.ts";
import { compareText, quote } from "../../system/text.ts";
import type { ZipPackage } from "../../workspace/workspace.ts";
import type { Pipeline } from "./pipeline.ts";

/** What the store says of a fingerprint. */
export interface Lookup {
  fingerprint: string;
  /** The recorded zip, if it still exists. */
  artifact: StoredArtifact | undefined;
  warnings: readonly BuildWarning[];
  needs: readonly Need[];
  /** The versions that the zip was built with. */
  pin?: Pin | undefined;
  /** Of the record, for replacing it. */
  tag: string | undefined;
}

/** The record to write once a builder's zip is stored. */
export interface PendingRecord {
  fingerprint: string;
  /** The tag of the record that this build supersedes. */
  replacing: string | undefined;
  warnings: readonly BuildWarning[];
  needs: readonly Need[];
  pin?: Pin | undefined;
  /** What a traced builder read. */
  reads: ReadList | undefined;
  storedLists: StoredLists | undefined;
}

/** The builder's inputs, and the settings that shape or check the zip after it. `trace` is the digest of a trace. */
export function fingerprintOf(pkg: ZipPackage, inputs: unknown, trace?: string): string {
  const { target, exclude, executable, keepLinks, foreignBinaries } = pkg;
  // A zip that was built only because a finding was allowed must not be reused by a build that does not allow it.
  const allow = pkg.allow.length > 0 ? [...pkg.allow].sort() : undefined;
  const data = { format: 1, inputs, trace, target, exclude, executable, keepLinks, foreignBinaries, allow };
  return sha256(JSON.stringify(data, (_key, value) => withSortedKeys(value)));
}

export async function lookUpFingerprint(store: Store, name: string, fingerprint: string): Promise<Lookup> {
  const record = await readFingerprint(store, name, fingerprint);
  const artifact = record?.value && (await store.findArtifact(name, record.value.digest, record.value));
  const { warnings = [], needs = [], pin } = record?.value ?? {};
  return { fingerprint, artifact, warnings, needs, pin, tag: record?.tag };
}

/** Records `artifact` under its fingerprint. If another runner was first, its artifact is the one to use. */
export async function recordFingerprint(
  { store, host, workspace }: Pipeline,
  name: string,
  { fingerprint, replacing, warnings, needs, pin, reads, storedLists }: PendingRecord,
  artifact: StoredArtifact,
): Promise<StoredArtifact> {
  const won = await warnIfReadOnly(host, `record the inputs of ${quote(name)}`, async () => {
    if (reads) await addReadLists(store, name, [reads], storedLists);
    return writeFingerprint(store, name, fingerprint, artifact, replacing, {
      warnings,
      needs,
      pin,
      builtBy: await describeMaker(workspace),
    });
  });
  if (won !== false) return artifact;
  return (await lookUpFingerprint(store, name, fingerprint)).artifact ?? artifact;
}

function withSortedKeys(value: unknown): unknown {
  if (value === null || typeof value !== "object" || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b)));
}
