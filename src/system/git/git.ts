import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { currentEnv } from "../context.ts";
import { ancestors } from "../files/paths.ts";

export function findRepositoryRoot(start: string): string | undefined {
  return [...ancestors(start)].find((folder) => existsSync(join(folder, ".git")));
}

/** Git's output, or undefined when git is missing or fails. */
export async function git(cwd: string, ...args: string[]): Promise<string | undefined> {
  // On demand: the module loads the network stack, which an unchanged local build does not need.
  const { execFile } = await import("node:child_process");
  return new Promise((resolve) => {
    execFile("git", args, { cwd, env: currentEnv(), maxBuffer: 512 * 1024 * 1024 }, (error, stdout) =>
      resolve(error ? undefined : stdout),
    );
  });
}

export interface Commit {
  id: string;
  parents: string[];
  committedAt: Date;
}

/** The commits that `git rev-list` selects from HEAD. They name their parents even where a shallow clone lacks those. */
export async function listCommits(folder: string, selection: string): Promise<Commit[] | undefined> {
  const listed = await git(folder, "rev-list", "--header", selection, "HEAD", "--");
  return listed?.split("\0").flatMap((raw) => {
    const header = raw.split("\n\n")[0] ?? "";
    const [, id, seconds] = /^(\w+)\n[\s\S]*^committer .* (\d+) [-+]\d+$/m.exec(header) ?? [];
    const parents = [...header.matchAll(/^parent (\w+)$/gm)].map(([, parent]) => parent as string);
    return id === undefined ? [] : { id, parents, committedAt: new Date(Number(seconds) * 1000) };
  });
}

/** What git's index knows about files that the file system cannot express. */
export interface IndexModes {
  /** The executable bits in git's index, for a file system that has none. */
  executable: ReadonlyMap<string, boolean>;
  /** Whether the executable bit of an untracked file means anything. */
  trustsDisk: boolean;
  /** Symlinks that are checked out as plain files holding their target. */
  links: ReadonlySet<string>;
}

/** Keyed by absolute path. Empty, and free, on a file system with executable bits and symlinks. */
export async function readIndexModes(root: string | undefined): Promise<IndexModes> {
  const executable = new Map<string, boolean>();
  const links = new Set<string>();
  const onWindows = process.platform === "win32";
  if (root === undefined) return { executable, links, trustsDisk: !onWindows };

  const settings = await readCoreSettings(root);
  const lacksBits = onWindows || /filemode\s*=\s*false/i.test(settings);
  const lacksLinks = onWindows || /symlinks\s*=\s*false/i.test(settings);
  for (const { mode, path } of lacksBits || lacksLinks ? await listIndex(root) : []) {
    if (mode === "120000") links.add(path);
    else if (lacksBits) executable.set(path, mode === "100755");
  }
  // Mounts without permissions show every file as executable, git's own included.
  const allLookExecutable = lacksBits && isExecutableFile(join(root, ".git", "HEAD"));
  return { executable, links, trustsDisk: !onWindows && !allLookExecutable };
}

/** With the files of each submodule that is checked out, which has an index of its own. */
async function listIndex(root: string): Promise<{ mode: string; path: string }[]> {
  const rows = (await git(root, "ls-files", "--stage", "-z"))?.split("\0").filter(Boolean) ?? [];
  const entries = rows.map((row) => ({ mode: row.slice(0, 6), path: join(root, row.slice(row.indexOf("\t") + 1)) }));
  const submodules = entries.filter(({ mode, path }) => mode === "160000" && existsSync(join(path, ".git")));
  return entries.concat(...(await Promise.all(submodules.map(({ path }) => listIndex(path)))));
}

async function readCoreSettings(root: string): Promise<string> {
  try {
    // Starting git would be a tenth of an unchanged build.
    return readFileSync(join(root, ".git", "config"), "utf8");
  } catch {
    return (await git(root, "config", "--local", "--list")) ?? "";
  }
}

function isExecutableFile(path: string): boolean {
  return existsSync(path) && (statSync(path).mode & 0o100) !== 0;
}
