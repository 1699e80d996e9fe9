import { dirname, join, posix } from "node:path";
import { inputMissing, isFile, show } from "../../../system/files/lookup.ts";
import { readText } from "../../inputs/text-files.ts";
import type { Consumer } from "../dependencies.ts";
import { platformOf } from "../platform.ts";
import { holds } from "../requirements/markers.ts";
import { isInRange, nameOf } from "../requirements/specifier.ts";
import { fromGit, fromIndex, fromPlace, type Locked, type Lockfile, unsupported } from "./locked.ts";
import type { PoetryLock, PoetryPackage, PoetryProject } from "./poetry-files.ts";
import { walkPoetryLock } from "./poetry-graph.ts";
import { PoetrySources } from "./poetry-sources.ts";
import { choose, entryOf, expandGroups, extrasOf, readPyproject, readToml } from "./pyproject.ts";
import { contentHash, lockAgain, lockfileStale, requirePython } from "./stale.ts";

const COMMAND = "poetry lock";

/** Read here, since Poetry exports only through a plugin, and a runner need not have Poetry at all. */
export function readPoetryLock(file: string, { options, target }: Consumer): Lockfile {
  const folder = dirname(file);
  const projectFile = join(folder, "pyproject.toml");
  if (!isFile(projectFile)) throw inputMissing(projectFile, show(file));
  const pyproject: PoetryProject = readPyproject(folder);
  const poetry = pyproject.tool?.poetry ?? {};
  const { package: locked = [], metadata = {} } = readToml<PoetryLock>(file);
  const format = metadata["lock-version"] ?? "1.0";
  if (!isInRange(format, "<3")) throw unsupported(file, `has format ${format}`, "update lambda-ship");
  const writer = /^#.* Poetry (\d[\w.]*)/.exec(readText(file))?.[1] ?? (isInRange(format, "<2.1") ? "1" : "2.3");
  if (metadata["content-hash"] !== hashOf(pyproject, writer)) {
    throw lockfileStale(file, "was made for other dependencies than pyproject.toml has", lockAgain(COMMAND));
  }
  const platform = platformOf(target);
  requirePython(file, metadata["python-versions"], platform, COMMAND);

  const extras = choose(
    "extras",
    options.extras,
    [...extrasOf(pyproject), ...Object.keys(poetry.extras ?? {})],
    projectFile,
  );
  const known = {
    main: {},
    ...poetry.group,
    ...pyproject["dependency-groups"],
    ...(poetry["dev-dependencies"] && { dev: {} }),
  };
  const groups = groupsWithIncluded(pyproject, [
    "main",
    ...choose("groups", options.groups, Object.keys(known), projectFile),
  ]);
  const isWanted = ({ groups: own = [], markers }: PoetryPackage): boolean =>
    own.some(
      (group) =>
        groups.includes(nameOf(group)) &&
        holds(typeof markers === "object" ? markers[group] : markers, platform, { extras }),
    );
  const wanted = isInRange(format, ">=2.1")
    ? locked.filter(isWanted)
    : walkPoetryLock(locked, poetry, { extras, groups }, platform);

  const sources = new PoetrySources(folder, poetry.source ?? []);
  const describe = ({
    name,
    version,
    source,
    files = entryOf(metadata.files, nameOf(name)) ?? [],
  }: PoetryPackage): Locked => {
    const hashes = files.map(({ hash }) => hash);
    if (source === undefined) return fromIndex(name, version, hashes, []);
    const { type = "legacy", url, reference, subdirectory } = source;
    if (type === "legacy") return fromIndex(name, version, hashes, [sources.named(reference ?? "", url)]);
    if (type === "git") return fromGit(name, url, source.resolved_reference ?? reference, subdirectory);
    if (type === "directory") return fromPlace(name, posix.join(url, subdirectory ?? ""), file);
    if (type === "file" || type === "url") return fromPlace(name, url, file, hashes);
    throw unsupported(file, `takes ${name} from a source of type ${type}`, "depend on a wheel of it");
  };
  const related = [projectFile, join(folder, "poetry.toml")];
  return { file, command: COMMAND, packages: wanted.map(describe), related, buildIndexes: sources.searched() };
}

function groupsWithIncluded(pyproject: PoetryProject, groups: readonly string[]): string[] {
  const all = new Set(groups);
  for (const group of all) {
    const included = entryOf(pyproject.tool?.poetry?.group, group)?.["include-groups"] ?? [];
    for (const name of [...expandGroups(pyproject, [group]), ...included]) all.add(nameOf(name));
  }
  return [...all];
}

/** The `content-hash` that this version of Poetry writes: 2.0 added `[project]`, and 2.3 `[dependency-groups]`. */
function hashOf(pyproject: PoetryProject, writer: string): string {
  const pick = (table: object | undefined, keys: string[]): object =>
    Object.fromEntries(Object.entries(table ?? {}).filter(([key]) => keys.includes(key)));
  const standard = {
    project: isInRange(writer, ">=2")
      ? pick(pyproject.project, ["requires-python", "dependencies", "optional-dependencies"])
      : {},
    "dependency-groups": (isInRange(writer, ">=2.3") && pyproject["dependency-groups"]) || {},
  };
  const filled = Object.entries(standard).filter(([, table]) => Object.keys(table).length > 0);
  const always = { dependencies: null, source: null, extras: null, "dev-dependencies": null };
  const poetry = pick(pyproject.tool?.poetry, [...Object.keys(always), "group"]);
  return contentHash(
    filled.length > 0 ? { ...Object.fromEntries(filled), tool: { poetry } } : { ...always, ...poetry },
  );
}
