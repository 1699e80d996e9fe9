// For `require(`./text/${name}.json`)` esbuild bundles every match, except those behind a link to a folder. Where there
// are such, the call gets a table of all the matches in its place.

import { dirname, join, resolve } from "node:path";
import { UNKNOWN } from "../../../starts/node/code/paths.ts";
import { isFile } from "../../../system/files/lookup.ts";
import { relativePath } from "../../../system/files/paths.ts";
import type { DiskReads } from "../disk-reads.ts";
import { ENDINGS } from "./helpers.ts";

/** The specifiers that `pattern` can come to. Undefined if esbuild finds them all. */
export function matchesWithLinks(pattern: string, importer: string, disk: DiskReads): string[] | undefined {
  const fixed = (pattern.split(UNKNOWN)[0] as string).replace(/[^/]*$/, "");
  const folder = resolve(dirname(importer), fixed);
  const literals = pattern.split(UNKNOWN).map((literal) => literal.replace(/[^\w]/g, "\\$&"));
  const fits = new RegExp(`^${literals.join(".*")}$`);
  const matches = disk
    .below(folder)
    .map(({ parent, entry, isBehindLink }) => ({
      isBehindLink,
      specifier: fixed + relativePath(folder, join(parent, entry.name)),
    }))
    .filter(({ specifier }) => fits.test(specifier) && isFile(resolve(dirname(importer), specifier)));
  return matches.some(({ isBehindLink }) => isBehindLink)
    ? matches.map(({ specifier }) => specifier).sort()
    : undefined;
}

/** A function to call in place of `keyword`, which is `require` or `import`. */
export function loaderOfMatches(keyword: string, specifiers: readonly string[]): string {
  const rows = specifiers.map((each) => `${JSON.stringify(each)}: () => ${keyword}(${JSON.stringify(each)})`);
  const missing = '() => { throw new Error("Module not found in bundle: " + path); }';
  const find = `["", ...${ENDINGS}].map((ending) => table[path + ending]).find(Boolean)`;
  return `((path, _options, table = { ${rows.join(", ")} }) => (${find} ?? (${missing}))())`;
}
