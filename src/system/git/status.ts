// What git knows of single files. Each listing is made once for a command, and only if a file needs it.

import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve, sep } from "node:path";
import { currentEnv, currentWitness, homeFolder } from "../context.ts";
import { stampOfPath } from "../files/lookup.ts";
import { ancestors, isWithin, relativePath } from "../files/paths.ts";
import { remember } from "../memo.ts";
import { findRepositoryRoot } from "./git.ts";

/** "unknown" is for a file that git neither tracks nor ignores, or that is in no repository. */
export type GitStatus = "tracked" | "ignored" | "unknown";

/** Answers for one command. Without a repository, or without git, nothing is tracked or ignored. */
export class GitFiles {
  readonly #roots = new Map<string, string | undefined>();
  readonly #unignored = new Map<string, Map<string, GitStatus> | undefined>();
  readonly #ignored = new Map<string, Set<string>>();

  statusOf(location: string): GitStatus {
    const listing = this.#unignoredAround(dirname(location));
    if (listing === undefined) return "unknown";
    // Git lists a folder only by its files.
    return listing.get(location) ?? [...listing].find(([file]) => file.startsWith(location + sep))?.[1] ?? "ignored";
  }

  /** The tracked files of the repository that holds `folder`. */
  trackedAround(folder: string): string[] {
    const listing = this.#unignoredAround(folder) ?? [];
    return [...listing].flatMap(([location, status]) => (status === "tracked" ? location : []));
  }

  /** The outermost files and folders below `folder` that git ignores. None if it ignores `folder` as a whole. */
  ignoredWithin(folder: string): string[] {
    const ignored = this.#ignoredAround(folder);
    const isOutermost = (location: string): boolean => this.outermostIgnored(location) === location;
    return [...ignored].filter((location) => location.startsWith(folder + sep) && isOutermost(location));
  }

  /** The location itself or a folder above it, if git ignores the location. */
  outermostIgnored(location: string): string | undefined {
    const ignored = this.#ignoredAround(dirname(location));
    return ignored.size === 0 ? undefined : [...ancestors(location)].findLast((place) => ignored.has(place));
  }

  /** Call after anything that may have made files. */
  forget(): void {
    for (const known of [this.#roots, this.#unignored, this.#ignored]) known.clear();
  }

  #unignoredAround(folder: string): Map<string, GitStatus> | undefined {
    const root = this.#rootOf(folder);
    return root === undefined ? undefined : remember(this.#unignored, root, () => listUnignored(root));
  }

  #ignoredAround(folder: string): Set<string> {
    const root = this.#rootOf(folder);
    if (root === undefined) return new Set();
    const list = (): string[] => listFiles(root, ["--others", "--ignored", "--directory"]) ?? [];
    return remember(this.#ignored, root, () => new Set(list().map((path) => resolve(root, path))));
  }

  #rootOf(folder: string): string | undefined {
    const root = remember(this.#roots, folder, () => findRepositoryRoot(folder));
    noteGitState(folder, root);
    return root;
  }
}

/** The files at or below `location` that git does not ignore. Undefined if git cannot say. */
export function listUnignored(location: string): Map<string, GitStatus> | undefined {
  const root = findRepositoryRoot(location);
  noteGitState(location, root);
  const rows = root && listFiles(root, ["-t", "--cached", "--others"], relativePath(root, location));
  if (!rows) return undefined;
  return new Map(rows.map((row) => [join(root, row.slice(2)), row[0] === "?" ? "unknown" : "tracked"]));
}

function listFiles(root: string, flags: readonly string[], path = "."): string[] | undefined {
  // On demand, as in git.ts, but scanning is synchronous.
  const { spawnSync } = createRequire(import.meta.url)("node:child_process") as typeof import("node:child_process");
  const { status, stdout } = spawnSync(
    "git",
    ["--literal-pathspecs", "ls-files", "-z", "--exclude-standard", ...flags, "--", path],
    { cwd: root, env: currentEnv(), encoding: "utf8", maxBuffer: Number.POSITIVE_INFINITY },
  );
  return status === 0 ? stdout.split("\0").filter(Boolean) : undefined;
}

const notedByWitness = new WeakMap<object, Set<string>>();

/** Notes the files on which git's answers about `folder` depend, so that the next build need not start git. */
function noteGitState(folder: string, root: string | undefined): void {
  const witness = currentWitness();
  if (witness === undefined) return;
  const noted = remember(notedByWitness, witness, () => new Set<string>());
  const note = (location: string): void => witness.note({ kind: "git", location, answer: stampOfPath(location) });
  for (const above of ancestors(folder)) {
    if (noted.has(above) || (root !== undefined && !isWithin(root, above))) return;
    noted.add(above);
    if (root === undefined) note(join(above, ".git"));
    else note(join(above, ".gitignore"));
    if (above === root) for (const location of stateFilesOf(root)) note(location);
  }
}

function stateFilesOf(root: string): string[] {
  // In a worktree or a submodule, .git is a file that names the folder.
  const pointer = statSync(join(root, ".git")).isFile() ? readFileSync(join(root, ".git"), "utf8") : undefined;
  const folder = resolve(root, pointer?.replace(/^gitdir:/, "").trim() ?? ".git");
  const settings = currentEnv().XDG_CONFIG_HOME || join(homeFolder(), ".config");
  return [
    ...["index", "config", "info/exclude"].map((name) => join(folder, name)),
    ...[".gitconfig", ".gitignore", ".gitignore_global"].map((name) => join(homeFolder(), name)),
    join(settings, "git/ignore"),
  ];
}
