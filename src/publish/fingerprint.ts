import type { StoredArtifact } from "../store/artifact.ts";
import { readFingerprint, writeFingerprint } from "../store/records/fingerprints.ts";
import { warnIfReadOnly } from "../store/records/record.ts";
import type { Store } from "../store/store.ts";
import { sha256 } from "../system/hash.ts";
import { compareText, quote } from "../system/text.ts";
import type { ZipPackage } from "../workspace/workspace.ts";
import type { Pipeline } from "./pipeline.ts";

/** The right to record what a builder made of its inputs. */
export interface Claim {
  fingerprint: string;
  /** The tag of the record that this build supersedes. */
  replacing: string | undefined;
}

/** The builder's inputs, and the settings that shape or check the zip after it. */
export function fingerprintOf(pkg: ZipPackage, inputs: unknown): string {
  const { target, exclude, executable, keepLinks, foreignBinaries } = pkg;
  const data = { format: 1, inputs, target, exclude, executable, keepLinks, foreignBinaries };
  return sha256(JSON.stringify(data, (_key, value) => withSortedKeys(value)));
}

/** What the store says these inputs build, if that zip still exists. */
export async function lookUpFingerprint(
  store: Store,
  name: string,
  fingerprint: string,
): Promise<{ artifact: StoredArtifact | undefined; claim: Claim }> {
  const record = await readFingerprint(store, name, fingerprint);
  const artifact = record?.value && (await store.findArtifact(name, record.value.digest, record.value));
  return { artifact, claim: { fingerprint, replacing: record?.tag } };
}

/** Records `artifact` for the claimed inputs. If another runner was first, its artifact is the one to use. */
export async function settleClaim(
  { store, host }: Pipeline,
  name: string,
  { fingerprint, replacing }: Claim,
  artifact: StoredArtifact,
): Promise<StoredArtifact> {
  const won = await warnIfReadOnly(host, `record the inputs of ${quote(name)}`, () =>
    writeFingerprint(store, name, fingerprint, artifact, replacing),
  );
  if (won !== false) return artifact;
  return (await lookUpFingerprint(store, name, fingerprint)).artifact ?? artifact;
}

function withSortedKeys(value: unknown): unknown {
  if (value === null || typeof value !== "object" || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b)));
}
