// What git knows of single files. These run only when a file needs explaining, so most builds never start git.

import { createRequire } from "node:module";
import { dirname, join, sep } from "node:path";
import { currentEnv, currentWitness } from "../context.ts";
import { relativePath } from "../files/paths.ts";
import { findRepositoryRoot } from "./git.ts";

/** "unknown" is for a file that git neither tracks nor ignores, or that is in no repository. */
export type GitStatus = "tracked" | "ignored" | "unknown";

/** Answers for one command, from one listing of each repository. */
export class GitFiles {
  readonly #listings = new Map<string, Map<string, GitStatus> | undefined>();

  statusOf(location: string): GitStatus {
    const listing = this.#listingAt(dirname(location));
    if (listing === undefined) return "unknown";
    // Git lists a folder only by its files.
    return listing.get(location) ?? [...listing].find(([file]) => file.startsWith(location + sep))?.[1] ?? "ignored";
  }

  /** The tracked files of the repository that holds `folder`. */
  trackedAround(folder: string): string[] {
    return [...(this.#listingAt(folder) ?? [])].flatMap(([location, status]) => (status === "tracked" ? location : []));
  }

  /** Call after anything that may have made files. */
  forget(): void {
    this.#listings.clear();
  }

  #listingAt(folder: string): Map<string, GitStatus> | undefined {
    currentWitness()?.noteUnrepeatable();
    const root = findRepositoryRoot(folder);
    if (root === undefined) return undefined;
    if (!this.#listings.has(root)) this.#listings.set(root, listUnignored(root));
    return this.#listings.get(root);
  }
}

/** The files at or below `location` that git does not ignore. Undefined if git cannot say. */
export function listUnignored(location: string): Map<string, GitStatus> | undefined {
  currentWitness()?.noteUnrepeatable();
  const root = findRepositoryRoot(location);
  if (root === undefined) return undefined;
  // On demand, as in git.ts, but scanning is synchronous.
  const { spawnSync } = createRequire(import.meta.url)("node:child_process") as typeof import("node:child_process");
  const flags = ["-z", "-t", "--cached", "--others", "--exclude-standard"];
  const { status, stdout } = spawnSync(
    "git",
    ["--literal-pathspecs", "ls-files", ...flags, "--", relativePath(root, location)],
    { cwd: root, env: currentEnv(), encoding: "utf8", maxBuffer: Number.POSITIVE_INFINITY },
  );
  if (status !== 0) return undefined;
  const rows = stdout.split("\0").filter(Boolean);
  return new Map(rows.map((row) => [join(root, row.slice(2)), row[0] === "?" ? "unknown" : "tracked"]));
}
