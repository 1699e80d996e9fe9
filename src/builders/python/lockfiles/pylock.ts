import { dirname, join, posix } from "node:path";
import { fileURLToPath } from "node:url";
import { inputMissing, isFile, show } from "../../../system/files/lookup.ts";
import type { Consumer } from "../dependencies.ts";
import { noWheel } from "../install/failure.ts";
import { platformOf } from "../platform.ts";
import { holds } from "../requirements/markers.ts";
import { isInRange, nameOf } from "../requirements/specifier.ts";
import { urlOf } from "../settings/settings.ts";
import { fromGit, fromIndex, fromPlace, type Locked, type Lockfile, unsupported } from "./locked.ts";
import { choose, declaredIn, readPyproject, readToml } from "./pyproject.ts";
import { requirePlatform, requirePython } from "./stale.ts";

interface Place {
  url?: string;
  path?: string;
  subdirectory?: string;
  hashes?: Record<string, string>;
}

interface Package {
  name: string;
  version?: string;
  marker?: string;
  "requires-python"?: string;
  sdist?: Place;
  wheels?: Place[];
  archive?: Place;
  directory?: Place;
  vcs?: Place & { type: string; "commit-id": string };
}

interface Pylock extends Record<"environments" | "extras" | "dependency-groups" | "default-groups", string[]> {
  "lock-version": string;
  "requires-python": string;
  packages: Package[];
}

const COMMAND = "the command that made it";

/** The standard lockfile of PEP 751. Only recent versions of uv and pip read it, and pip only for its own platform. */
export function readPylock(file: string, { options, target }: Consumer): Lockfile {
  const folder = dirname(file);
  const lock = readToml<Pylock>(file);
  const format = lock["lock-version"];
  if (!format) throw unsupported(file, "has no lock-version", `run ${COMMAND} again`);
  if (!isInRange(format, "==1.*")) throw unsupported(file, `has format ${format}`, "update lambda-ship");
  const platform = platformOf(target);
  requirePython(file, lock["requires-python"], platform, COMMAND);
  requirePlatform(file, lock.environments, platform, COMMAND);
  const extras = choose("extras", options.extras, lock.extras ?? [], file);
  const chosen = choose("groups", options.groups, lock["dependency-groups"] ?? [], file);
  const groups = [...(lock["default-groups"] ?? []).map(nameOf), ...chosen];

  const placeOf = ({ path, url = "" }: Place): string => path ?? url;
  const hashesOf = ({ hashes = {} }: Place): string[] => Object.entries(hashes).map((pair) => pair.join(":"));
  const describe = ({ name, version, wheels = [], archive, directory, vcs, ...entry }: Package): Locked => {
    requirePython(file, entry["requires-python"], platform, COMMAND);
    if (directory) return fromPlace(name, posix.join(placeOf(directory), directory.subdirectory ?? ""), file);
    if (archive) return fromPlace(name, placeOf(archive), file, hashesOf(archive));
    if (vcs?.type === "git") return fromGit(name, urlOf(placeOf(vcs), folder), vcs["commit-id"], vcs.subdirectory);
    const archives = wheels.length > 0 || !entry.sdist ? wheels : [entry.sdist];
    const urls = archives.map((each) => urlOf(placeOf(each), folder));
    if (urls[0] === undefined) throw noWheel(name, platform);
    const missing = urls
      .filter((url) => url.startsWith("file:"))
      .map((url) => fileURLToPath(url))
      .find((each) => !isFile(each));
    if (missing) throw inputMissing(missing, show(file));
    const pinned = version ?? decodeURIComponent(posix.basename(urls[0])).split("-")[1] ?? "";
    return { ...fromIndex(name, pinned, archives.flatMap(hashesOf), []), wheels: urls };
  };
  const packages = (lock.packages ?? [])
    .filter(({ marker }) => holds(marker, platform, { extras, groups }))
    .map(describe)
    // The project's own code is the source.
    .filter(({ requirement }) => !(requirement.kind === "project" && requirement.location === folder));
  // A lockfile with a name of its own may be for anything.
  const declared = file === join(folder, "pylock.toml") ? declaredIn(readPyproject(folder), extras, platform) : [];
  return { file, command: COMMAND, packages, related: [], declared };
}
