import { dirname, join } from "node:path";
import { rememberWithReads } from "../../../archive/reads/log.ts";
import { ShipError } from "../../../system/errors.ts";
import { exists, isFile, show } from "../../../system/files/lookup.ts";
import { readText } from "../../inputs/text-files.ts";
import { type PackageJson, packageJsonIn } from "../package-json.ts";
import { type LockContents, unusableLockfile } from "./contents.ts";

export type Manager = "npm" | "pnpm" | "yarn-classic" | "yarn" | "bun";

export interface NodeLockfile extends LockContents {
  manager: Manager;
  location: string;
  root: string;
  text: string;
  /** Of each project, by folder. */
  packageJsons: Map<string, PackageJson>;
}

/** Where a program has two names, it prefers the first. */
const PROGRAMS = {
  "npm-shrinkwrap.json": "npm",
  "package-lock.json": "npm",
  "pnpm-lock.yaml": "pnpm",
  "yarn.lock": "yarn",
  "bun.lock": "bun",
  "bun.lockb": "bun",
} as const;

export const LOCKFILE_NAMES = Object.keys(PROGRAMS) as (keyof typeof PROGRAMS)[];

const READERS: Record<Manager, () => Promise<(location: string) => LockContents>> = {
  npm: async () => (await import("./npm.ts")).readNpm,
  pnpm: async () => (await import("./pnpm.ts")).readPnpm,
  "yarn-classic": async () => (await import("./yarn-classic.ts")).readYarnClassic,
  yarn: async () => (await import("./yarn.ts")).readYarn,
  bun: async () => (await import("./bun.ts")).readBun,
};

export function programOf(manager: Manager): string {
  return manager === "yarn-classic" ? "yarn" : manager;
}

/** The folders at and above `folder` that hold a lockfile, nearest first, within the repository. */
export function lockedFoldersAbove(folder: string, known: Map<string, unknown>): string[] {
  return rememberWithReads(known, folder, () => {
    const isTop = dirname(folder) === folder || exists(join(folder, ".git"));
    const above = isTop ? [] : lockedFoldersAbove(dirname(folder), known);
    return LOCKFILE_NAMES.some((name) => isFile(join(folder, name))) ? [folder, ...above] : above;
  });
}

/** The lockfile in `root`. */
export async function readLockfile(root: string): Promise<NodeLockfile> {
  const name = chooseLockfile(root);
  const location = join(root, name);
  if (name === "bun.lockb") {
    const fix = "run bun install --save-text-lockfile --frozen-lockfile --lockfile-only, and commit bun.lock";
    throw unusableLockfile(location, "is in Bun's old binary format", fix);
  }
  const text = readText(location);
  const manager = name === "yarn.lock" && !/^__metadata:/m.test(text) ? "yarn-classic" : PROGRAMS[name];
  const contents = (await READERS[manager]())(location);
  if (!contents.projects.has(root)) contents.projects.set(root, { ranges: new Map(), edges: new Map() });
  const folders = [...contents.projects.keys()].filter((folder) => isFile(join(folder, "package.json")));
  const packageJsons = new Map(folders.map((folder) => [folder, packageJsonIn(folder)]));
  return { ...contents, manager, location, root, text, packageJsons };
}

function chooseLockfile(root: string): keyof typeof PROGRAMS {
  const names = LOCKFILE_NAMES.filter((name) => isFile(join(root, name)));
  const programs = new Set(names.map((name) => PROGRAMS[name]));
  const { packageManager, devEngines } = packageJsonIn(root);
  const chosen =
    programs.size === 1 ? [...programs][0] : (packageManager?.split("@")[0] ?? devEngines?.packageManager?.name);
  const name = names.find((candidate) => PROGRAMS[candidate] === chosen);
  if (name !== undefined) return name;
  throw new ShipError({
    code: "lockfile-ambiguous",
    message: `${show(root)} holds ${names.join(" and ")}, which may lock different versions`,
    fix: 'delete the one that you do not use, or set "packageManager" in package.json',
  });
}

export function lockfileMissing(folder: string, need: string): ShipError {
  return new ShipError({
    code: "lockfile-missing",
    message: `${need}, and no lockfile covers ${show(folder)}`,
    fix: "install with npm, pnpm, Yarn or Bun, and commit the lockfile",
  });
}

export function lockfileStale({ location, manager }: NodeLockfile, detail?: string): ShipError {
  return new ShipError({
    code: "lockfile-stale",
    message: `${show(location)} does not match package.json`,
    detail,
    fix: `run ${programOf(manager)} install, and commit the lockfile`,
  });
}
