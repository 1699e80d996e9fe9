import { dirname, join, posix } from "node:path";
import { currentEnv } from "../../../system/context.ts";
import { inputMissing, isFile, show } from "../../../system/files/lookup.ts";
import { expandUrl } from "../credentials.ts";
import type { Consumer } from "../dependencies.ts";
import { type Platform, platformOf } from "../platform.ts";
import { holds } from "../requirements/markers.ts";
import { isInRange, nameOf } from "../requirements/specifier.ts";
import { fromGit, fromIndex, fromPlace, type Locked, type Lockfile, unsupported } from "./locked.ts";
import { type PdmSource, pdmIndexes } from "./pdm-sources.ts";
import { choose, extrasOf, type Pyproject, readPyproject, readToml } from "./pyproject.ts";
import { allowsPython, contentHash, lockAgain, lockfileStale, otherPlatform, requirePython } from "./stale.ts";

interface PdmTable {
  source?: PdmSource[];
  "dev-dependencies"?: Record<string, string[]>;
  resolution?: { overrides?: Record<string, string>; excludes?: string[] };
}

interface PdmPackage
  extends Partial<Record<"marker" | "path" | "url" | "git" | "ref" | "revision" | "subdirectory", string>> {
  name: string;
  version: string;
  groups?: string[];
  files?: { hash: string }[];
}

interface PdmTarget {
  requires_python?: string;
  platform?: string;
}

interface PdmLock {
  package: PdmPackage[];
  metadata: {
    groups?: string[];
    strategy?: string[];
    lock_version?: string;
    content_hash?: string;
    targets?: PdmTarget[];
  };
}

const COMMAND = "pdm lock";

export function readPdmLock(file: string, { options, target }: Consumer): Lockfile {
  const folder = dirname(file);
  const projectFile = join(folder, "pyproject.toml");
  if (!isFile(projectFile)) throw inputMissing(projectFile, show(file));
  const pyproject = readPyproject<{ pdm?: PdmTable }>(folder);
  const pdm = pyproject.tool?.pdm ?? {};
  const { package: locked = [], metadata = {} } = readToml<PdmLock>(file);
  const { lock_version: format = "0", strategy = [], targets = [] } = metadata;
  if (!isInRange(format, "<5")) throw unsupported(file, `has format ${format}`, "update lambda-ship");
  if (!strategy.includes("inherit_metadata")) {
    const fix = lockAgain("pdm lock --strategy inherit_metadata --update-reuse");
    throw unsupported(file, "does not say which groups and platforms its packages are for", fix);
  }
  if (!hashesOf(pyproject, pdm).includes(metadata.content_hash ?? "")) {
    throw lockfileStale(file, "was made for other dependencies than pyproject.toml has", lockAgain(COMMAND));
  }
  const platform = platformOf(target);
  requirePython(file, pyproject.project?.["requires-python"], platform, COMMAND);
  if (targets.length > 0 && !targets.some((each) => isFor(each, platform)))
    throw otherPlatform(file, platform, COMMAND);

  const known = Object.keys({ ...pyproject["dependency-groups"], ...pdm["dev-dependencies"] });
  const groups = [
    "default",
    ...choose("extras", options.extras, extrasOf(pyproject), projectFile),
    ...choose("groups", options.groups, known, projectFile),
  ];
  const unlocked = groups.find((group) => !metadata.groups?.map(nameOf).includes(group));
  if (unlocked) throw lockfileStale(file, `does not have the group "${unlocked}"`, lockAgain("pdm lock --group :all"));
  const wanted = locked.filter(
    (entry) => entry.groups?.some((group) => groups.includes(nameOf(group))) && holds(entry.marker, platform),
  );

  const indexesFor = pdmIndexes(folder, pdm.source ?? []);
  const expand = (place: string): string =>
    expandUrl(place.replace(/^(file:\/\/\/)?\$\{PROJECT_ROOT\}|^\{root:uri\}/, "."), currentEnv());
  const describe = ({ name, version, path, url, git, files = [], ...entry }: PdmPackage): Locked => {
    const hashes = files.map(({ hash }) => hash);
    if (git) return fromGit(name, expand(git), entry.revision ?? entry.ref, entry.subdirectory);
    if (path) return fromPlace(name, posix.join(expand(path), entry.subdirectory ?? ""), file);
    return url
      ? fromPlace(name, expand(url), file, hashes)
      : fromIndex(name, version, hashes, indexesFor(nameOf(name)));
  };
  return {
    file,
    command: COMMAND,
    // A package has another entry for each set of its extras.
    packages: [...new Map(wanted.map((entry) => [nameOf(entry.name), describe(entry)])).values()],
    related: [projectFile, join(folder, "pdm.toml")],
    buildIndexes: indexesFor(""),
    overridden: [...Object.keys(pdm.resolution?.overrides ?? {}), ...(pdm.resolution?.excludes ?? [])].map(nameOf),
  };
}

function isFor(target: PdmTarget, platform: Platform): boolean {
  const isLinux = !target.platform || new RegExp(`^(many)?linux.*${platform.machine}$`).test(target.platform);
  return isLinux && allowsPython(target.requires_python, platform);
}

/** The `content_hash` of this project as PDM writes it today, and as it did before it hashed all of `resolution`. */
function hashesOf({ project, ...pyproject }: Pyproject, pdm: PdmTable): string[] {
  const groups: Record<string, unknown[]> = {};
  for (const [name, items] of [pyproject["dependency-groups"], pdm["dev-dependencies"]].flatMap((table) =>
    Object.entries(table ?? {}),
  )) {
    groups[nameOf(name)] = [...(groups[nameOf(name)] ?? []), ...items];
  }
  const common = {
    sources: pdm.source ?? [],
    dependencies: project?.dependencies ?? [],
    "dev-dependencies": groups,
    "optional-dependencies": project?.["optional-dependencies"] ?? {},
    "requires-python": project?.["requires-python"] ?? "",
  };
  const overrides = pdm.resolution?.overrides ?? {};
  return [
    { ...common, resolution: pdm.resolution ?? {} },
    { ...common, overrides },
    { ...common, overrides, "dev-dependencies": pdm["dev-dependencies"] ?? {} },
  ].map((content) => `sha256:${contentHash(content)}`);
}
