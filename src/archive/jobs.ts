// The work that runs on any thread. Arguments and results must survive a structured clone.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { isMissing } from "../system/files.ts";
import { sha256 } from "../system/hash.ts";
import { sniffFormat } from "./file-format.ts";
import { type FileFacts, sourceChanged, stampOf } from "./package-file.ts";

export interface FileToInspect {
  location: string;
  size: number;
  stamp: string;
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

// Changing the level or the library changes the hash of every zip that is made again.
const DEFLATE_LEVEL = 6;
const GZIP_HEADER = 10;
const GZIP_TRAILER = 8;

let scratch = Buffer.alloc(0);

/** The result is valid until the next call. */
function read(location: string, size: number, stamp?: string): Buffer {
  if (scratch.length <= size) scratch = Buffer.allocUnsafeSlow(Math.max(size + 1, 1 << 20));
  let descriptor: number;
  try {
    descriptor = openSync(location, "r");
  } catch (error) {
    throw isMissing(error) ? sourceChanged(location) : error;
  }
  try {
    let length = 0;
    for (let count = -1; count !== 0 && length < size; length += count) {
      count = readSync(descriptor, scratch, length, size + 1 - length, length);
    }
    if (length !== size || (stamp !== undefined && stampOf(fstatSync(descriptor)) !== stamp)) {
      throw sourceChanged(location);
    }
    return scratch.subarray(0, size);
  } finally {
    closeSync(descriptor);
  }
}

export function factsOf(content: Uint8Array): FileFacts {
  return { sha256: sha256(content), format: sniffFormat(content) };
}

async function inspect(files: readonly FileToInspect[]): Promise<FileFacts[]> {
  return files.map(({ location, size, stamp }) => factsOf(read(location, size, stamp)));
}

async function compress(files: readonly FileToCompress[]): Promise<CompressedBatch> {
  const { gzip } = await import("libdeflate");
  const output = new Uint8Array(files.reduce((total, file) => total + file.size, 0));
  const table = new Uint32Array(files.length * 2);
  let used = 0;
  for (const [index, { source, size, sha256: expected }] of files.entries()) {
    const content = typeof source === "string" ? read(source, size) : source;
    // The digest was fixed by an earlier read; these bytes go under it only if they are the same.
    if (typeof source === "string" && sha256(content) !== expected) throw sourceChanged(source);
    // A gzip member is a raw deflate stream followed by the CRC-32 that zip also needs.
    const member = gzip(content, DEFLATE_LEVEL);
    const deflated = member.subarray(GZIP_HEADER, -GZIP_TRAILER);
    const smaller = deflated.length < size ? deflated : content;
    output.set(smaller, used);
    used += smaller.length;
    table[index * 2] = smaller.length;
    table[index * 2 + 1] = new DataView(member.buffer).getUint32(member.length - GZIP_TRAILER, true);
  }
  return { data: output.subarray(0, used), table };
}

export const jobs = { inspect, compress };
export type JobName = keyof typeof jobs;
export type JobInput<Name extends JobName> = Parameters<(typeof jobs)[Name]>[0];
export type JobOutput<Name extends JobName> = Awaited<ReturnType<(typeof jobs)[Name]>>;

export function runJob<Name extends JobName>(name: Name, input: JobInput<Name>): Promise<JobOutput<Name>> {
  return (jobs[name] as (input: unknown) => Promise<JobOutput<Name>>)(input);
}
