import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { ShipError } from "../../../system/errors.ts";
import { exists, inputMissing, show } from "../../../system/files/lookup.ts";
import { type Batch, type Consumer, type Dependencies, PYPI } from "../dependencies.ts";
import { platformOf } from "../platform.ts";
import { IS_REMOTE, locationOf } from "../requirements/file.ts";
import type { Index, Requirement } from "../requirements/requirement.ts";
import { type Declared, nameOf } from "../requirements/specifier.ts";
import { requireComplete } from "./stale.ts";

/** One package of a lockfile that is to be installed. */
export interface Locked {
  name: string;
  requirement: Requirement;
  /** As for a `Batch`. */
  indexes?: Index[];
  wheels?: string[];
}

/** What a lockfile has for one function. */
export interface Lockfile {
  file: string;
  /** The command that brings it up to date. */
  command: string;
  packages: Locked[];
  /** The project's other files, where they exist. */
  related: string[];
  buildIndexes?: Index[];
  /** What the project asks for, where the lockfile has no hash of that. */
  declared?: Declared[];
  /** Names that the project has told its manager to leave out, or to lock against what others ask for. */
  overridden?: string[];
  /** What URLs were expanded with, if more than the environment. */
  variables?: NodeJS.ProcessEnv;
}

export function fromIndex(name: string, version: string, hashes: readonly string[], indexes: Index[]): Locked {
  const isDefault = indexes.every(({ url }) => isPypi(url));
  return { name: nameOf(name), requirement: remote(`${name}==${version}`, hashes), indexes: isDefault ? [] : indexes };
}

/** A wheel, a source archive or a project, at a URL or at a path from the lockfile. */
export function fromPlace(name: string, place: string, lockfile: string, hashes: readonly string[] = []): Locked {
  if (IS_REMOTE.test(place)) return { name: nameOf(name), requirement: remote(`${name} @ ${place}`, hashes) };
  const location = locationOf(place, dirname(lockfile));
  if (!exists(location)) throw inputMissing(location, show(lockfile));
  return {
    name: nameOf(name),
    requirement: { kind: location.endsWith(".whl") ? "wheel" : "project", location, suffix: "" },
  };
}

export function fromGit(name: string, url: string, ref = "HEAD", subdirectory = ""): Locked {
  return {
    name: nameOf(name),
    requirement: { kind: "git", url: url.replace(/^git\+/, ""), ref, subdirectory, suffix: "" },
  };
}

export function isPypi(url: string): boolean {
  return url.replace(/\/$/, "").replace("pypi.python.org", "pypi.org") === PYPI;
}

export function unsupported(file: string, what: string, fix: string): ShipError {
  return new ShipError({ code: "lockfile-unsupported", message: `${show(file)} ${what}`, fix });
}

export function dependenciesOf(lockfile: Lockfile, { target, context }: Consumer): Dependencies {
  const { file, packages, related, buildIndexes = [], variables } = lockfile;
  const builds = packages.some(({ requirement }) => requirement.kind === "project" || requirement.kind === "git");
  return {
    origin: "lockfile",
    files: [file, ...related],
    folder: dirname(file),
    isEmpty: packages.length === 0,
    buildIndexes,
    addTo: (inputs) => {
      inputs.addValue([lockfile.declared, lockfile.overridden]);
      for (const { requirement, indexes = [], wheels = [] } of packages) {
        inputs.addRequirement(requirement, variables);
        for (const index of indexes) inputs.addIndex(index, variables);
        for (const url of wheels) {
          if (url.startsWith("file:")) inputs.addPath(fileURLToPath(url));
          else inputs.addValue(url);
        }
      }
      if (builds) for (const index of buildIndexes) inputs.addIndex(index, variables);
    },
    batches: async () => batchesOf(packages),
    check: (installed) => {
      if (!context.allows("lockfile-stale")) requireComplete(lockfile, installed, platformOf(target));
    },
  };
}

/** A batch for each source, so that no index is asked for another's packages. pip wants hashes on all lines or none. */
export function batchesOf(packages: readonly Locked[]): Batch[] {
  const batches = new Map<string, Batch>();
  for (const { name, requirement, indexes = [], wheels } of packages) {
    const hasHashes = "line" in requirement && requirement.line.includes("--hash");
    const key = JSON.stringify([indexes, wheels !== undefined, hasHashes]);
    const batch = batches.get(key) ?? { lines: [], indexes };
    batch.lines.push(requirement);
    if (wheels) batch.wheels = { ...batch.wheels, [name]: wheels };
    batches.set(key, batch);
  }
  return [...batches.values()];
}

function remote(requirement: string, hashes: readonly string[]): Requirement {
  const flags = hashes.filter((hash) => /^sha(256|384|512):\w+$/.test(hash)).map((hash) => ` --hash=${hash}`);
  return { kind: "remote", line: requirement.replace(/[\r\n]/g, "") + flags.join(""), isConstraint: false };
}
