import { buffer } from "node:stream/consumers";
import { crc32 } from "node:zlib";
import { type Entry, fromBufferPromise, getFileNameLowLevel, type ZipFile } from "yauzl";
import { quote } from "../../system/text.ts";

export interface ZipEntry {
  /** As the zip has it, which may lead anywhere. */
  name: string;
  kind: "file" | "link" | "folder";
  executable: boolean;
  /** As declared. `read` fails on content of another size, without inflating more. */
  size: number;
  read(): Promise<Buffer>;
}

const MADE_ON_UNIX = 3;
const UTF8_NAMES = 0x800;
const DOS_FOLDER = 0x10;
const FILE_TYPE = 0o170000;
const SYMLINK = 0o120000;
const FOLDER = 0o040000;

/** Of entries with the same name, the last counts, as it does for `unzip -o`. */
export async function readZip(bytes: Buffer): Promise<ZipEntry[]> {
  const start = bytes.indexOf("PK\x03\x04");
  // An executable jar has a script in front, which its offsets may or may not count.
  return listEntries(bytes).catch((error) => (start > 0 ? listEntries(bytes.subarray(start)) : Promise.reject(error)));
}

async function listEntries(bytes: Buffer): Promise<ZipEntry[]> {
  const zip = await fromBufferPromise(bytes, { decodeStrings: false });
  const entries = new Map<string, ZipEntry>();
  for await (const entry of zip.eachEntry()) {
    // Most tools write UTF-8 without saying so.
    const name = getFileNameLowLevel(UTF8_NAMES, entry.fileNameRaw, entry.extraFields, true);
    const mode = entry.versionMadeBy >> 8 === MADE_ON_UNIX ? entry.externalFileAttributes >>> 16 : 0;
    const isFolder =
      /[/\\]$/.test(name) || (entry.externalFileAttributes & DOS_FOLDER) !== 0 || (mode & FILE_TYPE) === FOLDER;
    entries.set(name, {
      name,
      kind: isFolder ? "folder" : (mode & FILE_TYPE) === SYMLINK ? "link" : "file",
      executable: (mode & 0o100) !== 0,
      size: entry.uncompressedSize,
      read: () => readEntry(zip, entry, name),
    });
  }
  return [...entries.values()];
}

async function readEntry(zip: ZipFile, entry: Entry, name: string): Promise<Buffer> {
  const content = await buffer(await zip.openReadStreamPromise(entry)).catch((cause: Error) => {
    throw new Error(`${quote(name)}: ${cause.message}`, { cause });
  });
  if (crc32(content) !== entry.crc32) throw new Error(`${quote(name)} fails its checksum`);
  return content;
}
