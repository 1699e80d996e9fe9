import { createHash } from "node:crypto";
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { isMissing } from "../system/files.ts";
import { sha256 } from "../system/hash.ts";
import { sniffFormat } from "./file-format.ts";
import { type FileFacts, isSameStamp, type Stamp, sourceChanged } from "./package-file.ts";

const CHUNK = 512 * 1024;
let chunk: Buffer | undefined;

export function factsOf(content: Uint8Array): FileFacts {
  return { sha256: sha256(content), format: sniffFormat(content) };
}

/** Fails if the file is no longer the one that was scanned, so that a half-written file gets no digest. */
export function readFacts(location: string, stamp: Stamp): FileFacts {
  chunk ??= Buffer.allocUnsafeSlow(CHUNK);
  const descriptor = open(location);
  try {
    const first = fill(descriptor, chunk, 0, Math.min(stamp.size, CHUNK), location);
    let facts: FileFacts;
    if (stamp.size <= CHUNK) {
      facts = factsOf(first);
    } else {
      const format = sniffFormat(first);
      const hash = createHash("sha256").update(first);
      for (let at = CHUNK; at < stamp.size; at += CHUNK) {
        hash.update(fill(descriptor, chunk, at, Math.min(stamp.size - at, CHUNK), location));
      }
      facts = { sha256: hash.digest("hex"), format };
    }
    if (!isSameStamp(fstatSync(descriptor), stamp)) throw sourceChanged(location);
    return facts;
  } finally {
    closeSync(descriptor);
  }
}

/** The content that an earlier read found to have this hash, or a failure. Valid until the next call. */
export function readExactly(location: string, size: number, hash: string): Buffer {
  chunk ??= Buffer.allocUnsafeSlow(CHUNK);
  const descriptor = open(location);
  try {
    const content = fill(descriptor, size <= CHUNK ? chunk : Buffer.allocUnsafeSlow(size), 0, size, location);
    if (sha256(content) !== hash) throw sourceChanged(location);
    return content;
  } finally {
    closeSync(descriptor);
  }
}

function open(location: string): number {
  try {
    return openSync(location, "r");
  } catch (error) {
    throw isMissing(error) ? sourceChanged(location) : error;
  }
}

function fill(descriptor: number, buffer: Buffer, position: number, length: number, location: string): Buffer {
  for (let done = 0; done < length; ) {
    const count = readSync(descriptor, buffer, done, length - done, position + done);
    if (count === 0) throw sourceChanged(location);
    done += count;
  }
  return buffer.subarray(0, length);
}
