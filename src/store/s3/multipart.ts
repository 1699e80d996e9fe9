// A large zip goes up in parts, so that a broken connection costs one part, and memory holds only a few.

import { createHash } from "node:crypto";
import { crc32 } from "node:zlib";
import {
  AbortMultipartUploadCommand,
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  ListMultipartUploadsCommand,
  UploadPartCommand,
} from "@aws-sdk/client-s3";
import { statusOf } from "../../aws/failures.ts";
import { despiteAbort } from "../../system/abort.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { absentIfNotFound, type Bucket, type Upload, type Uploaded, unlessConditionFailed } from "./bucket.ts";

/** A zip that can be read a part at a time. */
export interface Parts {
  size: number;
  /** The part that starts at `start`. It may be written into `buffer`, which is `PART_SIZE` long. */
  read(start: number, buffer: Buffer): Buffer;
}

export interface Checksums {
  sha256: string;
  /** S3 keeps a SHA-256 only of each part. A CRC is the one kind that it has for the whole object. */
  crc32: string;
  partCrc32s: string[];
  /** The CRC of the parts' CRCs, which some S3-compatible services keep in place of the whole object's. */
  compositeCrc32: string;
}

export const PART_SIZE = 8 * 1024 * 1024;
export const PARTS_AT_ONCE = 4;
const ABORT_WITHIN_MS = 3_000;

export function checksumsOf(parts: Parts): Checksums {
  const [hash, buffer] = [createHash("sha256"), Buffer.allocUnsafeSlow(PART_SIZE)];
  const partCrc32s: string[] = [];
  let crc = 0;
  for (let start = 0; start < parts.size; start += PART_SIZE) {
    const part = parts.read(start, buffer);
    hash.update(part);
    crc = crc32(part, crc);
    partCrc32s.push(inBase64(crc32(part)));
  }
  const composite = crc32(Buffer.concat(partCrc32s.map((part) => Buffer.from(part, "base64"))));
  return { sha256: hash.digest("base64"), crc32: inBase64(crc), partCrc32s, compositeCrc32: inBase64(composite) };
}

/** Like `Bucket.put`: undefined if the condition failed. An upload that does not complete is aborted. */
export async function putInParts(
  bucket: Bucket,
  { key, contentType, metadata, replacing }: Omit<Upload, "body">,
  source: { parts: Parts; checksums: Checksums; onProgress?: ((sent: number) => void) | undefined },
): Promise<Uploaded | undefined> {
  const { parts, checksums, onProgress } = source;
  const object = { Bucket: bucket.bucket, Key: key };
  const create = new CreateMultipartUploadCommand({
    ...object,
    ...bucket.writeSettings(),
    ContentType: contentType,
    Metadata: metadata,
    ChecksumAlgorithm: "CRC32",
    ChecksumType: "FULL_OBJECT",
  });
  const { UploadId } = await bucket.request("s3:PutObject", key, (client) => client.send(create));
  const upload = { ...object, UploadId };
  const freeBuffers: Buffer[] = [];
  let sent = 0;
  const sendPart = async ([index, ChecksumCRC32]: [number, string]): Promise<CompletedPart> => {
    const buffer = freeBuffers.pop() ?? Buffer.allocUnsafeSlow(PART_SIZE);
    const part = { PartNumber: index + 1, ChecksumCRC32 };
    const Body = parts.read(index * PART_SIZE, buffer);
    const command = new UploadPartCommand({ ...upload, ...part, Body, ChecksumAlgorithm: "CRC32" });
    const { ETag } = await bucket.request("s3:PutObject", key, (client) => client.send(command));
    freeBuffers.push(buffer);
    sent += Body.length;
    onProgress?.(sent);
    return { ...part, ETag };
  };

  let uploaded: Uploaded | undefined;
  try {
    const Parts = await mapConcurrently([...checksums.partCrc32s.entries()], PARTS_AT_ONCE, sendPart);
    const complete = new CompleteMultipartUploadCommand({
      ...upload,
      MultipartUpload: { Parts },
      ChecksumType: "FULL_OBJECT",
      ChecksumCRC32: checksums.crc32,
      MpuObjectSize: parts.size,
      ...(replacing === undefined ? { IfNoneMatch: "*" } : { IfMatch: replacing }),
    });
    // If the reply is lost, the retry finds no such upload, and the caller then finds the object. After a conflict
    // with another write, S3 will never complete this upload: the caller looks at the key, and starts a new one.
    const reply = await bucket.request("s3:PutObject", key, (client) =>
      client
        .send(complete)
        .catch((error: unknown) => (statusOf(error) === 409 ? undefined : unlessConditionFailed(error))),
    );
    uploaded = reply && bucket.uploadedFrom(reply);
    return uploaded;
  } finally {
    if (uploaded === undefined) await tryToAbort(bucket, key, UploadId);
  }
}

/** Aborts the uploads below `prefix` that `isAbandoned` picks, and resolves to their number. */
export async function abortUploads(
  bucket: Bucket,
  prefix: string,
  isAbandoned: (key: string, startedMs: number) => boolean,
): Promise<number> {
  let count = 0;
  for (let markers: { KeyMarker?: string; UploadIdMarker?: string } | undefined = {}; markers; ) {
    const list: ListMultipartUploadsCommand = new ListMultipartUploadsCommand({
      Bucket: bucket.bucket,
      Prefix: prefix,
      ...markers,
    });
    const page = await bucket.request("s3:ListBucketMultipartUploads", prefix, (client) => client.send(list));
    for (const { Key = "", UploadId, Initiated } of page.Uploads ?? []) {
      if (!isAbandoned(Key, Initiated?.getTime() ?? Date.now())) continue;
      const abort = new AbortMultipartUploadCommand({ Bucket: bucket.bucket, Key, UploadId });
      await bucket.request("s3:AbortMultipartUpload", Key, (client) => client.send(abort).catch(absentIfNotFound));
      count++;
    }
    markers = page.IsTruncated ? { KeyMarker: page.NextKeyMarker, UploadIdMarker: page.NextUploadIdMarker } : undefined;
  }
  return count;
}

/** One short try: the network may be what failed, and gc aborts whatever is left. */
async function tryToAbort(bucket: Bucket, key: string, UploadId: string | undefined): Promise<void> {
  const abort = new AbortMultipartUploadCommand({ Bucket: bucket.bucket, Key: key, UploadId });
  await despiteAbort(() =>
    bucket.request("s3:AbortMultipartUpload", key, (client) =>
      client.send(abort, { abortSignal: AbortSignal.timeout(ABORT_WITHIN_MS) }).catch(() => {}),
    ),
  );
}

function inBase64(crc: number): string {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(crc);
  return bytes.toString("base64");
}
