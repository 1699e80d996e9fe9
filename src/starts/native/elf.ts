import { closeSync, openSync, readSync } from "node:fs";
import type { PackageFile } from "../../archive/package-file.ts";

/** What the dynamic linker must find for a program or library. */
export interface Linkage {
  libraries: string[];
  /** The minor version of glibc 2; 0 if it names none. */
  glibc: number;
}

type ReadRange = (offset: number, length: number) => Buffer;

const SEGMENT = { load: 1, dynamic: 2 };
const TAG = { needed: 1, strings: 5, versionsNeeded: 0x6ffffffe };
const WEAK = 2;
const LONGEST_NAME = 256;
const LARGEST_TABLE = 1 << 16;
const STATIC: Linkage = { libraries: [], glibc: 0 };

/** Reads only the few tables that the linker does, of a little-endian, 64-bit file. */
export function linkageOf({ content }: PackageFile): Linkage {
  if (content instanceof Uint8Array)
    return parse((offset, length) => Buffer.from(content.subarray(offset, offset + length)));
  const descriptor = openSync(content.location, "r");
  try {
    return parse((offset, length) => {
      const bytes = Buffer.allocUnsafe(Math.min(length, LARGEST_TABLE));
      return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, offset));
    });
  } finally {
    closeSync(descriptor);
  }
}

/** The bytes of a section of a 64-bit file. Empty if it has none, or is no such file. */
export function sectionOf(elf: Buffer, name: string): Buffer {
  const none = Buffer.alloc(0);
  if (elf.toString("latin1", 0, 5) !== "\x7fELF\x02") return none;
  return unlessCutShort(none, () => {
    const sections = rowsOf(elf.subarray(numberAt(elf, 40)).subarray(0, 64 * elf.readUInt16LE(60)), 64);
    const bytesOf = (row?: Buffer): Buffer =>
      row ? elf.subarray(numberAt(row, 24)).subarray(0, numberAt(row, 32)) : none;
    const names = bytesOf(sections[elf.readUInt16LE(62)]);
    return bytesOf(sections.find((row) => names.indexOf(`${name}\0`, row.readUInt32LE(0)) === row.readUInt32LE(0)));
  });
}

function parse(read: ReadRange): Linkage {
  return unlessCutShort(STATIC, () => parseTables(read));
}

/** A file whose tables are cut short, or point nowhere, has none. */
function unlessCutShort<T>(otherwise: T, find: () => T): T {
  try {
    return find();
  } catch (error) {
    if (error instanceof RangeError) return otherwise;
    throw error;
  }
}

function parseTables(read: ReadRange): Linkage {
  const header = read(0, 64);
  const segments = rowsOf(read(numberAt(header, 32), 56 * header.readUInt16LE(56)), 56).map((row) => ({
    type: row.readUInt32LE(0),
    offset: numberAt(row, 8),
    address: numberAt(row, 16),
    size: numberAt(row, 32),
  }));
  const dynamic = segments.find(({ type }) => type === SEGMENT.dynamic);
  if (dynamic === undefined) return STATIC;
  const rows = rowsOf(read(dynamic.offset, dynamic.size), 16);
  const tags = rows.slice(
    0,
    rows.findIndex((row) => numberAt(row, 0) === 0),
  );
  const valuesOf = (tag: number): number[] =>
    tags.filter((row) => numberAt(row, 0) === tag).map((row) => numberAt(row, 8));
  const offsetOf = (tag: number): number | undefined => {
    const [at = -1] = valuesOf(tag);
    const segment = segments.find(
      ({ type, address, size }) => type === SEGMENT.load && at >= address && at < address + size,
    );
    return segment && at - segment.address + segment.offset;
  };
  const strings = offsetOf(TAG.strings);
  if (strings === undefined) return STATIC;
  const stringAt = (index: number): string =>
    read(strings + index, LONGEST_NAME)
      .toString()
      .split("\0", 1)[0] as string;

  const versions = chain(read, offsetOf(TAG.versionsNeeded))
    .flatMap(({ at, row }) => chain(read, at + row.readUInt32LE(8)))
    .filter(({ row }) => (row.readUInt16LE(4) & WEAK) === 0)
    .map(({ row }) => stringAt(row.readUInt32LE(8)));
  const minorOf = (version: string): number =>
    version === "GLIBC_ABI_DT_RELR" ? 36 : Number(/^GLIBC_2\.(\d+)/.exec(version)?.[1] ?? 0);
  return { libraries: valuesOf(TAG.needed).map(stringAt), glibc: Math.max(0, ...versions.map(minorOf)) };
}

/** Libraries, and the versions of each, are both lists of 16-byte rows that end in the distance to the next. */
function chain(read: ReadRange, first: number | undefined): { at: number; row: Buffer }[] {
  const rows = [];
  for (let at = first; at !== undefined; ) {
    const row = read(at, 16);
    rows.push({ at, row });
    at = row.readUInt32LE(12) === 0 ? undefined : at + row.readUInt32LE(12);
  }
  return rows;
}

function rowsOf(table: Buffer, size: number): Buffer[] {
  return Array.from({ length: Math.floor(table.length / size) }, (_, row) => table.subarray(row * size));
}

function numberAt(bytes: Buffer, offset: number): number {
  return Number(bytes.readBigUInt64LE(offset));
}
