// The work that runs on any thread. Arguments and results must survive a structured clone.

import { crc32 } from "node:zlib";
import type { FileSummary } from "../package-file.ts";
import { piecesOf, readExactly, summarizeFile } from "../read-file.ts";
import { DEFLATE_LEVEL } from "../zip/deflate.ts";

export interface FileToInspect {
  location: string;
  size: number;
}

export interface FileToCompress {
  source: string | Uint8Array;
  size: number;
  sha256: string;
}

export interface CompressedBatch {
  /** Every file's compressed bytes, end to end. */
  data: Uint8Array<ArrayBuffer>;
  /** For each file: its length in `data`, then its CRC-32. */
  table: Uint32Array;
}

const GZIP_HEADER = 10;
const GZIP_TRAILER = 8;

async function inspect(files: readonly FileToInspect[]): Promise<FileSummary[]> {
  return files.map(({ location, size }) => summarizeFile(location, size));
}

async function compress(files: readonly FileToCompress[]): Promise<CompressedBatch> {
  const { gzip } = await import("libdeflate");
  const table = new Uint32Array(files.length * 2);
  const parts = files.map(({ source, size, sha256 }, index) => {
    // The digest was fixed by an earlier read; these bytes go under it only if they are the same.
    const content = typeof source === "string" ? readExactly(source, size, sha256) : source;
    // A gzip member is a raw deflate stream followed by the CRC-32 that zip also needs.
    const member = gzip(content, DEFLATE_LEVEL) as Uint8Array<ArrayBuffer>;
    const deflated = member.subarray(GZIP_HEADER, -GZIP_TRAILER);
    const smaller = deflated.length < size ? deflated : new Uint8Array(content);
    table[index * 2] = smaller.length;
    table[index * 2 + 1] = new DataView(member.buffer).getUint32(member.length - GZIP_TRAILER, true);
    return smaller;
  });
  return { data: parts.length === 1 ? (parts[0] as Uint8Array<ArrayBuffer>) : join(parts), table };
}

/** The CRC-32 of each file of which no piece gets smaller, so that the whole will not either. */
async function probe(files: readonly FileToCompress[]): Promise<(number | undefined)[]> {
  const { gzip } = await import("libdeflate");
  return files.map(({ source, size, sha256 }) => {
    let crc = 0;
    for (const piece of piecesOf(source as string, size, sha256)) {
      if (gzip(piece, DEFLATE_LEVEL).length - GZIP_HEADER - GZIP_TRAILER < piece.length) return undefined;
      crc = crc32(piece, crc);
    }
    return crc;
  });
}

// Buffer.concat may return part of a shared pool, which cannot be handed to another thread.
function join(parts: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(parts.reduce((total, part) => total + part.length, 0));
  let used = 0;
  for (const part of parts) {
    whole.set(part, used);
    used += part.length;
  }
  return whole;
}

const jobs = { inspect, compress, probe };
export type JobName = keyof typeof jobs;
export type JobInput<Name extends JobName> = Parameters<(typeof jobs)[Name]>[0];
export type JobOutput<Name extends JobName> = Awaited<ReturnType<(typeof jobs)[Name]>>;

export function runJob<Name extends JobName>(name: Name, input: JobInput<Name>): Promise<JobOutput<Name>> {
  return (jobs[name] as (input: unknown) => Promise<JobOutput<Name>>)(input);
}
