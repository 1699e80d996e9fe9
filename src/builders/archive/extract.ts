import { readFileSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { isInDependencyFolder } from "../../archive/dependency-files.ts";
import { ruleFor } from "../../archive/left-out.ts";
import { compileKept, compilePatterns, literalPattern } from "../../archive/patterns.ts";
import { MAX_FILES, tooManyFiles } from "../../archive/scan/walk.ts";
import { readZip, type ZipEntry } from "../../archive/zip/reader.ts";
import { UNZIPPED_LIMIT } from "../../aws/lambda/limits.ts";
import { throwIfAborted } from "../../system/abort.ts";
import { codeOf, messageOf, ShipError } from "../../system/errors.ts";
import { show } from "../../system/files/lookup.ts";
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

/** Unpacks the archive at `location` into `folder`, and returns that. */
export async function extract(location: string, rules: Rules, folder: string): Promise<string> {
  try {
    const index: Extracted[] = [];
    const keepsLink = compilePatterns(rules.keepLinks);
    for (const [path, entry] of await listEntries(location, rules)) {
      throwIfAborted();
      const content = await entry.read();
      writeFileSync(join(folder, String(index.length)), content);
      const link = entry.kind === "link" ? content.toString() : undefined;
      if (link !== undefined && leadsOut(path, link) && !keepsLink(path)) {
        throw unsafe(
          location,
          `the symlink ${quote(path)} -> ${quote(link)}, which leads out of it`,
          `store it as it is with keepLinks: [${quote(literalPattern(path))}], or exclude it`,
        );
      }
      index.push({ path, executable: entry.executable, link });
    }
    writeFileSync(join(folder, "index"), JSON.stringify(index));
    return folder;
  } catch (error) {
    // zlib gives its errors a code too.
    if (codeOf(error)?.startsWith("Z_") === false) throw error;
    throw new ShipError({
      code: "archive-invalid",
      message: `${show(location)} cannot be read as a zip`,
      detail: messageOf(error),
      fix: "make it again, as a zip or jar without encryption",
      cause: error,
    });
  }
}

async function listEntries(location: string, { exclude }: Rules): Promise<[string, ZipEntry][]> {
  const isExcluded = compilePatterns(exclude);
  const isKept = compileKept(exclude);
  const entries = (await readZip(readFileSync(location)))
    .filter(({ kind }) => kind !== "folder")
    .map((entry): [string, ZipEntry] => [pathOf(entry, location), entry])
    .filter(([path]) => !isExcluded(path) && !isInToolFolder(path, isKept));
  if (entries.length > MAX_FILES) throw tooManyFiles(show(location));
  const size = entries.reduce((total, [, entry]) => total + entry.size, 0);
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

function pathOf(entry: ZipEntry, location: string): string {
  // Windows PowerShell separates folders with backslashes.
  const name = entry.name.replaceAll("\\", "/");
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

function unsafe(location: string, what: string, fix: string): ShipError {
  return new ShipError({ code: "archive-unsafe", message: `the archive ${show(location)} holds ${what}`, fix });
}
