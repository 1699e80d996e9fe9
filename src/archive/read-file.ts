import { createHash } from "node:crypto";
import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { isMissing } from "../system/files/read.ts";
import { sha256 } from "../system/hash.ts";
import { sniffFormat } from "./file-format.ts";
import { type FileSummary, type PackageFile, sourceChanged } from "./package-file.ts";

const CHUNK = 512 * 1024;
const PIECE = 4 * CHUNK;
// Reused, since the garbage collector lets dozens of megabytes of dropped buffers pile up.
let buffer = Buffer.alloc(0);

export function summaryOf(content: Uint8Array): FileSummary {
  return { sha256: sha256(content), format: sniffFormat(content) };
}

/** If the file changes during the read, no store has the digest, and `readExactly` later refuses to zip the file. */
export function summarizeFile(location: string, size: number): FileSummary {
  return withFile(location, size, (read) => {
    if (size <= CHUNK) return summaryOf(read(0, size));
    const hash = createHash("sha256");
    let format: string | undefined;
    for (let at = 0; at < size; at += CHUNK) {
      const part = read(at, Math.min(size - at, CHUNK));
      format ??= sniffFormat(part);
      hash.update(part);
    }
    return { sha256: hash.digest("hex"), format: format ?? "" };
  });
}

/** The content that an earlier read found to have this hash, or a failure. Valid until the next call. */
export function readExactly(location: string, size: number, hash: string): Buffer {
  const content = withFile(location, size, (read) => read(0, size));
  if (sha256(content) !== hash) throw sourceChanged(location);
  return content;
}

/** Like `readExactly`, a piece at a time. It fails after the last piece if the file has changed. */
export function* piecesOf(location: string, size: number, hash: string): Generator<Buffer> {
  const seen = createHash("sha256");
  for (let at = 0; at < size; at += PIECE) {
    const piece = withFile(location, size, (read) => read(at, Math.min(size - at, PIECE)));
    seen.update(piece);
    yield piece;
  }
  if (seen.digest("hex") !== hash) throw sourceChanged(location);
}

/** `read` fails if the file no longer has the size that it was scanned with. */
function withFile<T>(location: string, size: number, work: (read: (at: number, length: number) => Buffer) => T): T {
  let descriptor: number;
  try {
    descriptor = openSync(location, "r");
  } catch (error) {
    throw isMissing(error) ? sourceChanged(location) : error;
  }
  try {
    return work((at, length) => {
      if (buffer.length <= length) buffer = Buffer.allocUnsafeSlow(Math.max(length, CHUNK) + 1);
      // Asking for a byte past the end shows whether the file has grown.
      const wanted = at + length === size ? length + 1 : length;
      let done = 0;
      let count: number;
      do {
        count = readSync(descriptor, buffer, done, wanted - done, at + done);
        done += count;
      } while (count > 0 && done < length);
      if (done !== length) throw sourceChanged(location);
      return buffer.subarray(0, length);
    });
  } finally {
    closeSync(descriptor);
  }
}

export function bytesOf({ content }: PackageFile): Buffer {
  if (content instanceof Uint8Array) return Buffer.from(content);
  try {
    return readFileSync(content.location);
  } catch (error) {
    throw isMissing(error) ? sourceChanged(content.location) : error;
  }
}
