import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compareText } from "../../../system/text.ts";
import type { BuildContext } from "../../builder.ts";
import { listAll } from "../../inputs/package-files.ts";
import { readText } from "../../inputs/text-files.ts";
import { nameOf } from "../requirements/specifier.ts";

const TRACES =
  /(^|\/)__pycache__\/|^\.lock$|^include\/.*\.h$|\.dist-info\/(INSTALLER|REQUESTED|direct_url\.json|uv_\w+\.json)$/;
const SCRIPT = /^(bin|Scripts)\/([^/]+?)(\.exe)?$/;
// The second form is what installers write when the interpreter's path is long or has a space.
const SHEBANG = /^#!(.*python.*|\/bin\/sh\n'''exec'.*\n' ''')\r?\n/;
// Poetry writes a path dependency as an absolute URL, which would name the scratch folder.
const LOCAL_URL = /^(Requires-Dist: [^@\n]*?) ?@ file:\S*/gm;

/**
 * Removes what tells of the machine or the installer, so that uv and pip leave the same files everywhere. `builtHere`
 * names the packages whose wheels were built in a scratch folder.
 */
export function normalize(folder: string, builtHere: readonly string[], context: BuildContext): void {
  const paths = listAll(folder, context, { temporary: true }).map(({ path }) => path);
  const launchers = new Set(
    paths
      .filter((path) => path.endsWith(".dist-info/entry_points.txt"))
      .flatMap((path) => scriptNames(readText(join(folder, path)))),
  );
  const recorded = new Set<string>();
  for (const path of paths) {
    const script = SCRIPT.exec(path)?.[2];
    const location = join(folder, path);
    if (TRACES.test(path) || (script && launchers.has(script))) {
      rmSync(location);
      continue;
    }
    // uv makes every script executable; pip goes by the wheel.
    if (script) chmodSync(location, 0o755);
    const isBuiltMetadata = builtHere.includes(nameOf(/^([^/-]+)-[^/]+\.dist-info\/METADATA$/.exec(path)?.[1] ?? ""));
    const isRewritten = script
      ? rewrite(location, SHEBANG, "#!/usr/bin/env python3\n")
      : isBuiltMetadata && rewrite(location, LOCAL_URL, "$1");
    if (!isRewritten) recorded.add(path);
  }
  for (const path of paths) if (/^[^/]+\.dist-info\/RECORD$/.test(path)) rewriteRecord(join(folder, path), recorded);
}

/** The commands that an installer writes launchers for. */
function scriptNames(entryPoints: string): string[] {
  const sections = entryPoints.split(/^\[/m).filter((section) => /^(console|gui)_scripts\]/.test(section));
  return sections.flatMap((section) => section.match(/^[ \t]*[^\s=]+(?=\s*=)/gm) ?? []).map((name) => name.trim());
}

/** Returns whether the file had a match. */
function rewrite(location: string, pattern: RegExp, replacement: string): boolean {
  const bytes = readFileSync(location, "latin1");
  if (bytes.search(pattern) === -1) return false;
  writeFileSync(location, bytes.replace(pattern, replacement), "latin1");
  return true;
}

/** importlib.metadata lists a package's files from RECORD, so it keeps a row for each that is as the wheel had it. */
function rewriteRecord(location: string, recorded: ReadonlySet<string>): void {
  const rows = readText(location)
    .split("\n")
    // pip records data files from where it first put them.
    .map((row) => row.replace(/^("?)(\.\.\/)+/, "$1"))
    .filter((row) => recorded.has(row.replace(/,[^,]*,[^,]*$/, "").replace(/^"(.*)"$/, "$1")));
  writeFileSync(location, `${rows.sort(compareText).join("\n")}\n`);
}
