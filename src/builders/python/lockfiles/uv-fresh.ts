import { dirname, join, resolve } from "node:path";
import querystring from "node:querystring";
import { clean } from "@renovatebot/pep440";
import { show } from "../../../system/files/lookup.ts";
import { listSome, quote } from "../../../system/text.ts";
import { withoutCredentials } from "../credentials.ts";
import type { Platform } from "../platform.ts";
import { holds } from "../requirements/markers.ts";
import { type Declared, nameOf, parseDeclared } from "../requirements/specifier.ts";
import { declaredIn, entryOf, expandExtras, expandGroups, readPyproject } from "./pyproject.ts";
import { lockAgain, lockfileStale } from "./stale.ts";
import { folderOf, type Recorded, type UvLock, type UvPackage, type UvProject, type UvSource } from "./uv-files.ts";

interface Subject {
  file: string;
  lock: Partial<UvLock>;
  platform: Platform;
}

/**
 * Compares each local project that is `used`, with its extras, to what the lockfile remembers of it.
 * `uv export --frozen` does not look, and `--locked` needs the index and the exact interpreter.
 */
export function requireFresh(
  subject: Subject,
  used: Map<UvPackage, string[]>,
  main: UvPackage,
  groups: readonly string[],
): void {
  const { file, lock, platform } = subject;
  const root = dirname(file);
  const workspace: UvProject = readPyproject(root);
  const applying = (lines: readonly unknown[] = []): Declared[] =>
    lines
      .flatMap((line) => (typeof line === "string" ? [parseDeclared(line)] : []))
      .filter(({ marker }) => holds(marker, platform));
  const compare = (folder: string, declared: Declared[], recorded: Recorded[] = [], extras: string[] = []): void => {
    const applies = recorded.filter(({ name, marker }) => name && holds(marker, platform, { extras }));
    const sourceOf = sourcesIn([folder, root]);
    const isSame = (a: Declared, b: Recorded): boolean =>
      a.name === b.name && isRecordedAs(a, sourceOf(a.name), b, root);
    const changed = [
      ...declared.filter((a) => !applies.some((b) => isSame(a, b))),
      ...applies.filter((b) => !declared.some((a) => isSame(a, b))),
    ];
    if (changed.length === 0) return;
    const names = listSome([...new Set(changed.map(({ name }) => quote(name)))]);
    throw lockfileStale(
      file,
      `and ${show(join(folder, "pyproject.toml"))} disagree about ${names}`,
      lockAgain("uv lock"),
    );
  };

  compare(root, applying(workspace.tool?.uv?.["override-dependencies"]), lock.manifest?.overrides);
  compare(root, applying(workspace.tool?.uv?.["constraint-dependencies"]), lock.manifest?.constraints);
  for (const [entry, extras] of used) {
    const path = folderOf(entry.source);
    if (path === undefined) continue;
    const folder = resolve(root, path);
    const pyproject: UvProject = readPyproject(folder);
    const isOther = ({ name }: { name: string }): boolean => name !== entry.name;
    for (const group of entry === main ? groups : []) {
      const lines = expandGroups(pyproject, [group]).flatMap((each) => [
        ...(entryOf(pyproject["dependency-groups"], each) ?? []),
        ...((each === "dev" && pyproject.tool?.uv?.["dev-dependencies"]) || []),
      ]);
      compare(folder, applying(lines).filter(isOther), entry.metadata?.["requires-dev"]?.[group]?.filter(isOther));
    }
    // Only its build back end knows what such a project requires.
    if (!pyproject.project || pyproject.project.dynamic?.some((key) => key.endsWith("dependencies"))) continue;
    const recorded = entry.metadata?.["requires-dist"]?.filter(isOther);
    compare(folder, declaredIn(pyproject, extras, platform), recorded, expandExtras(pyproject, extras));
  }
}

/** A source of `[tool.uv.sources]`, with its path and its index resolved. "varies" if conditions choose among several. */
function sourcesIn(folders: readonly string[]): (name: string) => UvSource | "varies" | undefined {
  const tables = folders.map((folder) => ({ folder, uv: (readPyproject(folder) as UvProject).tool?.uv }));
  return (name) => {
    const { folder = "", uv } = tables.find((table) => entryOf(table.uv?.sources, name)) ?? {};
    const [source, second] = [entryOf(uv?.sources, name) ?? []].flat();
    if (source === undefined) return undefined;
    if (second || source.marker || source.extra || source.group) return "varies";
    const index = tables.flatMap((table) => table.uv?.index ?? []).find((each) => each.name === source.index)?.url;
    return {
      ...source,
      ...(source.path && { path: resolve(folder, source.path) }),
      ...(source.index && { index: index ?? "" }),
    };
  };
}

function isRecordedAs(
  declared: Declared,
  source: UvSource | "varies" | undefined,
  recorded: Recorded,
  root: string,
): boolean {
  if (String(declared.extras.toSorted()) !== String((recorded.extras ?? []).map(nameOf).sort())) return false;
  const path = folderOf(recorded) ?? recorded.path;
  const isFromIndex = !(path ?? recorded.git ?? recorded.url);
  if (isFromIndex && clausesOf(declared.range) !== clausesOf(recorded.specifier ?? "")) return false;
  if (source === "varies") return true;
  if (source?.path) return path !== undefined && resolve(root, path) === source.path;
  if (source?.workspace) return path !== undefined;
  const address = source?.git ?? source?.url ?? source?.index ?? declared.url;
  if (address === undefined) return isFromIndex;
  if (!/^(git\+)?(https?|ssh):/.test(address)) return true;
  const [place, ref] = splitAddress(address);
  const [recordedPlace, recordedRef] = splitAddress(recorded.git ?? recorded.url ?? recorded.index ?? "");
  return place === recordedPlace && (source?.rev ?? source?.tag ?? source?.branch ?? ref) === recordedRef;
}

/** A URL without what uv may respell, and the git reference in it. */
function splitAddress(address: string): [place: string, ref: string | undefined] {
  const plain = querystring.unescape(withoutCredentials(address)).replace(/^git\+|#.*/g, "");
  const ref = /(?:@|[?&](?:rev|tag|branch)=)([^&]+)/.exec(plain)?.[1];
  return [
    plain
      .replace(/[@?].*/, "")
      .replace(/(\.git)?\/?$/, "")
      .toLowerCase(),
    ref,
  ];
}

/** The same text for two spellings of one range. */
function clausesOf(range: string): string {
  const clauses = [...range.matchAll(/([<>=!~]=*)\s*([\w.*+!-]+)/g)].map(([, operator, version = ""]) => {
    const normal = clean(version) ?? version;
    return operator + (operator === "~=" ? normal : normal.replace(/(\.0)+$/, ""));
  });
  return String([...new Set(clauses)].sort());
}
