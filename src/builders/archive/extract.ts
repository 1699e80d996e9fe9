import { closeSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import JSZip from "jszip";
import { isInDependencyFolder } from "../../archive/dependency-files.ts";
import { ruleFor } from "../../archive/left-out.ts";
import { compileKept, compilePatterns, literalPattern } from "../../archive/patterns.ts";
import { MOST_FILES, tooManyFiles } from "../../archive/scan/walk.ts";
import { show } from "../../files/lookup.ts";
import { UNZIPPED_LIMIT } from "../../lambda/limits.ts";
import { codeOf, messageOf, ShipError } from "../../system/errors.ts";
import { formatBytes, quote } from "../../system/text.ts";

/** A row of the file `index`. Its content is in the file named by its number, so no name in a zip reaches the disk. */
export interface Extracted {
  path: string;
  executable: boolean;
  link?: string;
}

interface Rules {
  exclude: readonly string[];
  keepLinks: readonly string[];
}

/** jszip's own CRC check inflates everything without a limit, so we take what the zip declares from it instead. */
interface Entry extends JSZip.JSZipObject {
  _data: { uncompressedSize?: number; crc32?: number };
  internalStream(type: "uint8array"): JSZip.JSZipStreamHelper<Uint8Array>;
}

const FILE_TYPE = 0o170000;
const SYMLINK = 0o120000;
const FOLDER = 0o040000;

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

/** Unpacks the archive at `location` into `folder`, and returns that. */
export async function extract(location: string, rules: Rules, folder: string): Promise<string> {
  try {
    const index: Extracted[] = [];
    const keepsLink = compilePatterns(rules.keepLinks);
    for (const [path, entry] of await listEntries(location, rules)) {
      const content = join(folder, String(index.length));
      await inflate(entry, content);
      const mode = modeOf(entry);
      const link = (mode & FILE_TYPE) === SYMLINK ? readFileSync(content, "utf8") : undefined;
      if (link !== undefined && leadsOut(path, link) && !keepsLink(path)) {
        throw unsafe(
          location,
          `the symlink ${quote(path)} -> ${quote(link)}, which leads out of it`,
          `store it as it is with keepLinks: [${quote(literalPattern(path))}], or exclude it`,
        );
      }
      index.push({ path, executable: (mode & 0o100) !== 0, link });
    }
    writeFileSync(join(folder, "index"), JSON.stringify(index));
    return folder;
  } catch (error) {
    if (codeOf(error) !== undefined) throw error;
    throw new ShipError({
      code: "archive-invalid",
      message: `${show(location)} cannot be read as a zip`,
      detail: messageOf(error),
      fix: "make it again, as a zip or jar without encryption",
    });
  }
}

async function listEntries(location: string, { exclude }: Rules): Promise<[string, Entry][]> {
  const isExcluded = compilePatterns(exclude);
  const isKept = compileKept(exclude);
  const { files } = await JSZip.loadAsync(readFileSync(location));
  const entries = (Object.values(files) as Entry[])
    .filter((entry) => !entry.dir && !entry.name.endsWith("\\") && (modeOf(entry) & FILE_TYPE) !== FOLDER)
    .map((entry): [string, Entry] => [pathOf(entry, location), entry])
    .filter(([path]) => !isExcluded(path) && !isInToolFolder(path, isKept));
  if (entries.length > MOST_FILES) throw tooManyFiles(show(location));
  const size = entries.reduce((total, [, entry]) => total + declaredSize(entry), 0);
  if (size <= UNZIPPED_LIMIT) return entries;
  throw new ShipError({
    code: "package-too-large",
    message: `${show(location)} unzips to ${formatBytes(size)}, over Lambda's limit of ${formatBytes(UNZIPPED_LIMIT)}`,
    fix: "exclude what the function does not need, or ship it as a container image",
  });
}

/** Such folders are left out before the size is checked: `.terraform` alone can be over Lambda's limit. */
function isInToolFolder(path: string, isKept: (path: string) => boolean): boolean {
  const folders = isInDependencyFolder(path) ? [] : path.split("/").slice(0, -1);
  return folders.some(
    (name, depth) =>
      ruleFor(name, name, true)?.reason === "tool-folder" && !isKept(`${folders.slice(0, depth + 1).join("/")}/`),
  );
}

function pathOf(entry: Entry, location: string): string {
  // jszip drops ".." from `name` without a word. Windows PowerShell separates folders with backslashes.
  const name = (entry.unsafeOriginalName ?? entry.name).replaceAll("\\", "/");
  if (/^(\/|[A-Za-z]:|\.?$)|(^|\/)\.\.(\/|$)|\0/.test(name)) {
    throw unsafe(location, `the path ${quote(name)}, which leads out of it`, "make it again with relative paths");
  }
  if (name.includes("\uFFFD")) throw new Error(`the name ${quote(name)} is not UTF-8`);
  return posix.normalize(name);
}

function leadsOut(path: string, target: string): boolean {
  // After a name, which may be another link, ".." can lead anywhere.
  const climbsLate = /(^|\/)(?!\.\.?\/)[^/]+\/(.*\/)?\.\.(\/|$)/.test(target);
  return climbsLate || target.startsWith("/") || /^\.\.(\/|$)/.test(posix.join(posix.dirname(path), target));
}

/** Stops at the declared size, which a bomb understates. */
async function inflate(entry: Entry, destination: string): Promise<void> {
  const descriptor = openSync(destination, "wx");
  let remaining = declaredSize(entry);
  let crc = -1;
  try {
    await new Promise<void>((resolve, reject) => {
      const stream = entry.internalStream("uint8array");
      const write = (chunk: Uint8Array): void => {
        remaining -= chunk.length;
        if (remaining < 0) throw new Error(`${quote(entry.name)} is larger than the archive declares`);
        for (let at = 0; at < chunk.length; at++) {
          crc = (CRC_TABLE[(crc ^ (chunk[at] as number)) & 0xff] as number) ^ (crc >>> 8);
        }
        writeFileSync(descriptor, chunk);
      };
      stream.on("data", (chunk) => {
        try {
          write(chunk);
        } catch (error) {
          stream.pause();
          reject(error);
        }
      });
      stream.on("error", reject).on("end", resolve).resume();
    });
  } finally {
    closeSync(descriptor);
  }
  if (~crc !== ((entry._data.crc32 ?? 0) | 0)) throw new Error(`${quote(entry.name)} fails its checksum`);
}

// jszip reads sizes as signed 32-bit numbers, and keeps none for an empty file.
function declaredSize({ _data: { uncompressedSize = 0 } }: Entry): number {
  return uncompressedSize < 0 ? uncompressedSize >>> 0 : uncompressedSize;
}

function modeOf({ unixPermissions }: Entry): number {
  return typeof unixPermissions === "number" ? unixPermissions : 0;
}

function unsafe(location: string, what: string, fix: string): ShipError {
  return new ShipError({ code: "archive-unsafe", message: `the archive ${show(location)} holds ${what}`, fix });
}
