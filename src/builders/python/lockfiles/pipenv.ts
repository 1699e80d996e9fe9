import { dirname, join, posix } from "node:path";
import util from "node:util";
import { currentEnv } from "../../../system/context.ts";
import { inputMissing, isFile, show } from "../../../system/files/lookup.ts";
import { parseFile, readText } from "../../inputs/text-files.ts";
import { expandUrl } from "../credentials.ts";
import { type Consumer, PYPI } from "../dependencies.ts";
import { platformOf } from "../platform.ts";
import { holds } from "../requirements/markers.ts";
import type { Index } from "../requirements/requirement.ts";
import { nameOf } from "../requirements/specifier.ts";
import { urlOf } from "../settings/settings.ts";
import { fromGit, fromIndex, fromPlace, isPypi, type Locked, type Lockfile, unsupported } from "./locked.ts";
import { choose, entryOf, readToml } from "./pyproject.ts";
import { contentHash, lockAgain, lockfileStale, requirePython } from "./stale.ts";

interface Source {
  name?: string;
  url: string;
  verify_ssl?: boolean;
}

interface Pipfile {
  source: Source[];
  requires: { python_version?: string; python_full_version?: string };
  pipenv: { install_search_all_sources?: boolean };
}

interface Entry
  extends Partial<Record<"version" | "markers" | "index" | "path" | "file" | "git" | "ref" | "subdirectory", string>> {
  hashes?: string[];
}

type PipfileLock = { _meta?: { hash?: { sha256?: string }; "pipfile-spec"?: number } } & Record<
  string,
  Record<string, Entry>
>;

const COMMAND = "pipenv lock";
const DEFAULT_SOURCES: Source[] = [{ name: "pypi", url: PYPI, verify_ssl: true }];
const NOT_CATEGORIES = ["source", "requires", "scripts", "pipenv", "pipfile"];
const NAMES_IN_LOCK: Record<string, string> = { packages: "default", "dev-packages": "develop" };

export function readPipfileLock(file: string, { options, target }: Consumer): Lockfile {
  const folder = dirname(file);
  const projectFile = join(folder, "Pipfile");
  if (!isFile(projectFile)) throw inputMissing(projectFile, show(file));
  const pipfile = readToml<Pipfile>(projectFile);
  const lock = parseFile<PipfileLock>(file, JSON.parse);
  const format = lock._meta?.["pipfile-spec"] ?? 0;
  if (format > 6) throw unsupported(file, `has format ${format}`, "update lambda-ship");
  if (!hashesOf(pipfile).includes(lock._meta?.hash?.sha256 ?? "")) {
    throw lockfileStale(file, "was made for other dependencies than Pipfile has", lockAgain(COMMAND));
  }
  const platform = platformOf(target);
  const python = /^\d+(\.\d+)?/.exec(
    pipfile.requires?.python_version ?? pipfile.requires?.python_full_version ?? "",
  )?.[0];
  requirePython(file, python && `${python}.*`, platform, COMMAND);

  choose("extras", options.extras, [], projectFile);
  const categories = [
    "packages",
    ...choose(
      "groups",
      options.groups,
      categoriesOf(pipfile).map(([name]) => name),
      projectFile,
    ),
  ];
  const entries = categories.flatMap((category) => {
    const section = entryOf<Record<string, Entry>>(lock, NAMES_IN_LOCK[category] ?? category);
    if (section) return Object.entries(section).filter(([, { markers }]) => holds(markers, platform));
    throw lockfileStale(file, `does not have the category "${category}"`, lockAgain(COMMAND));
  });

  const variables = { ...currentEnv(), ...dotEnvIn(folder) };
  const sources = pipfile.source ?? DEFAULT_SOURCES;
  const indexOf = ({ url, verify_ssl }: Source): Index => ({
    url: urlOf((isPypi(url) && variables.PIPENV_PYPI_MIRROR) || expandUrl(url, variables), folder),
    certificate: verify_ssl === false ? false : undefined,
  });
  const describe = ([name, { version, hashes = [], git, subdirectory, ...entry }]: [string, Entry]): Locked => {
    if (git) return fromGit(name, expandUrl(git, variables), entry.ref, subdirectory);
    if (entry.path) return fromPlace(name, posix.join(entry.path, subdirectory ?? ""), file);
    if (entry.file) return fromPlace(name, expandUrl(entry.file, variables), file, hashes);
    if (version === undefined)
      throw unsupported(file, `has no version, path or git URL for ${name}`, "depend on a wheel of it");
    const source = sources.find((each) => each.name === entry.index) ?? sources.slice(0, 1);
    const asked = pipfile.pipenv?.install_search_all_sources ? [...new Set([source, sources].flat())] : [source].flat();
    return fromIndex(name, version.replace(/^=+/, ""), hashes, asked.map(indexOf));
  };
  // The main category's version wins over another's.
  const packages = [...new Map(entries.toReversed().map((entry) => [nameOf(entry[0]), describe(entry)])).values()];
  return { file, command: COMMAND, packages, related: [projectFile], buildIndexes: sources.map(indexOf), variables };
}

function categoriesOf(pipfile: object): [string, object][] {
  return Object.entries(pipfile).filter(([name]) => !NOT_CATEGORIES.includes(name));
}

/** The hashes that versions of Pipenv give a Pipfile: later ones count every category, and the latest normalize names. */
function hashesOf(pipfile: Partial<Pipfile>): string[] {
  const _meta = { sources: pipfile.source ?? DEFAULT_SOURCES, requires: pipfile.requires ?? {} };
  const all = categoriesOf(pipfile).map(([name, table]): [string, object] => [NAMES_IN_LOCK[name] ?? name, table]);
  const normalized = all.map(([name, table]) => [
    name,
    Object.fromEntries(Object.entries(table).map(([key, value]) => [nameOf(key), value])),
  ]);
  return [all.filter(([name]) => name === "default" || name === "develop"), all, normalized].map((categories) =>
    contentHash({ _meta, default: {}, develop: {}, ...Object.fromEntries(categories) }, [",", ":"]),
  );
}

/** Pipenv loads this file, so teams keep an index's password there. Node reads it from 20.12 on. */
function dotEnvIn(folder: string): NodeJS.ProcessEnv {
  const file = currentEnv().PIPENV_DOTENV_LOCATION || join(folder, ".env");
  return isFile(file) && !currentEnv().PIPENV_DONT_LOAD_ENV ? { ...util.parseEnv?.(readText(file)) } : {};
}
