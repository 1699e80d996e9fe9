import { closeSync, openSync, readSync } from "node:fs";
import type { ManifestEntry } from "../../archive/manifest/manifest.ts";
import { sourceChanged } from "../../archive/package-file.ts";
import type { Zip } from "../../archive/zip/zipper.ts";
import { codeOf } from "../../system/errors.ts";
import { isMissing, readIfExists } from "../../system/files/read.ts";
import { sha256 } from "../../system/hash.ts";
import type { Bucket, Uploaded } from "./bucket.ts";
import { checksumsOf, PART_SIZE, PARTS_AT_ONCE, type Parts, putInParts } from "./multipart.ts";

export const DIGEST_METADATA = "lambda-ship-digest";
export const HASH_METADATA = "lambda-ship-hash";
/** The whole and the composite CRC of a zip that went up in parts. S3 has no SHA-256 of it to compare with the hash. */
export const CRC_METADATA = "lambda-ship-crc32";

export interface ZipUpload {
  key: string;
  digest: string;
  zip: Zip;
  /** What the zip must hold. Absent for a copy of a stored one. */
  entries: readonly ManifestEntry[] | undefined;
  onProgress: ((sent: number) => void) | undefined;
}

/** Writes the zip if the key has the ETag `replacing`, or without one, if the key is free. */
export type Put = (replacing: string | undefined) => Promise<Uploaded | undefined>;

const MIN_SIZE_FOR_PARTS = 2 * PART_SIZE;

/** The memory that the upload takes. A middling zip counts for more, so that few of them share a slow link. */
export function weightOf({ size }: Zip): number {
  return size < MIN_SIZE_FOR_PARTS ? Math.max(size, Math.min(size * 4, 4e6)) : PARTS_AT_ONCE * PART_SIZE;
}

/** Checks the zip, and lends `work` the function that uploads it. */
export async function withUpload<T>(bucket: Bucket, upload: ZipUpload, work: (put: Put) => Promise<T>): Promise<T> {
  const { key, digest, zip, entries, onProgress } = upload;
  const metadata = { [DIGEST_METADATA]: digest, [HASH_METADATA]: zip.hash };
  const object = { key, contentType: "application/zip", metadata };
  const readBack = await import("../../archive/zip/read-back.ts");
  if (zip.size < MIN_SIZE_FOR_PARTS) {
    const body = wholeZip(zip);
    if (entries) await readBack.assertZipMatches(body, entries);
    return work((replacing) => bucket.put({ ...object, body, replacing }));
  }
  return withParts(zip, async (parts, source) => {
    const checksums = checksumsOf(parts);
    if (checksums.sha256 !== zip.hash) throw sourceChanged("path" in zip ? zip.path : key);
    if (entries) await readBack.assertZipMatches(source, entries);
    const inParts = {
      ...object,
      metadata: { ...metadata, [CRC_METADATA]: `${checksums.crc32},${checksums.compositeCrc32}` },
    };
    return work((replacing) =>
      putInParts(bucket, { ...inParts, replacing }, { parts, checksums, onProgress }).catch((error: unknown) => {
        // A bucket policy that demands a header with every write denies parts, which cannot have it.
        if (codeOf(error) !== "access-denied") throw error;
        return bucket.put({ ...object, body: wholeZip(zip), replacing });
      }),
    );
  });
}

function wholeZip(zip: Zip): Buffer {
  if ("bytes" in zip) return zip.bytes;
  const bytes = readIfExists(zip.path);
  // Another build in this checkout may have replaced the cached zip.
  if (bytes === undefined || sha256(bytes, "base64") !== zip.hash) throw sourceChanged(zip.path);
  return bytes;
}

/** The file stays open, so it stays the same if another build replaces it. `source` is its bytes or its descriptor. */
async function withParts<T>(zip: Zip, work: (parts: Parts, source: Buffer | number) => Promise<T>): Promise<T> {
  const { size } = zip;
  if ("bytes" in zip) return work({ size, read: (start) => zip.bytes.subarray(start, start + PART_SIZE) }, zip.bytes);
  let descriptor: number;
  try {
    descriptor = openSync(zip.path, "r");
  } catch (error) {
    throw isMissing(error) ? sourceChanged(zip.path) : error;
  }
  const read = (start: number, buffer: Buffer): Buffer =>
    buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, start));
  try {
    return await work({ size, read }, descriptor);
  } finally {
    closeSync(descriptor);
  }
}
