import { lstatSync, rmdirSync, rmSync, type Stats } from "node:fs";
import { dirname, join, sep } from "node:path";
import { ruleFor } from "../../archive/left-out.ts";
import { namesIn } from "../../archive/reads/disk.ts";
import { Cache } from "../../system/files/cache.ts";
import { exists, realPathOf, writtenAt } from "../../system/files/lookup.ts";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import { listUnignored } from "../../system/git/status.ts";
import { sha256 } from "../../system/hash.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { BUILD_FOLDER } from "../ignored/rules.ts";

/** What the last command made at one output. */
interface LastRun {
  /** The version of each file, by its path from the output. */
  files: Record<string, string>;
  /** The folders that it made, from the output. */
  folders: string[];
  /** A hash of the package's name and inputs, if it has inputs and the command succeeded. */
  key: string | undefined;
}

/**
 * A command's output, which may hold three kinds of file: what the last run made, the user's sources, and leftovers
 * of other runs. Only the first kind is ever deleted.
 */
export class CommandOutput {
  readonly location: string;
  /** Where leftovers wait while the command runs. */
  readonly asideFolder: string;
  readonly #folder: string;
  readonly #workspace: Workspace;
  readonly #state: Cache;
  readonly #entry: string;
  /** The files that were there before the last run, and that it wrote to. */
  #rewritten = new Map<string, string>();

  /** The command runs in `folder`. */
  constructor(location: string, folder: string, workspace: Workspace) {
    // A link that leads out of the workspace, as Nix and Bazel make, is not followed: what is there is not ours.
    const real = realPathOf(location);
    this.location = isWithin(workspace.root, real) ? real : location;
    this.#folder = folder;
    this.#workspace = workspace;
    this.#state = new Cache(workspace.stateDir);
    this.#entry = `outputs/${sha256(relativePath(workspace.root, location))}`;
    this.asideFolder = join(workspace.stateDir, `${this.#entry}.aside`);
  }

  /** Whether the command works inside its output, so that all else in there is its source. */
  get holdsSource(): boolean {
    return isWithin(this.location, this.#folder);
  }

  /** Sorts the files that are there now. A file that git tracks is a source, even if the command once made it. */
  classify(): { made: string[]; sources: string[]; leftovers: string[] } {
    const kinds = { made: [] as string[], sources: [] as string[], leftovers: [] as string[] };
    const { files } = this.list();
    if (files.size === 0) return kinds;
    const unignored = listUnignored(this.location);
    // Where git tracks nothing in a folder of such a name, nobody keeps sources there.
    const looksBuilt = files.has(this.location) || BUILD_FOLDER.test(relativePath(this.#folder, this.location));
    const isAllBuilt = looksBuilt && !new Set(unignored?.values()).has("tracked");
    const last = this.#lastRun()?.files ?? {};
    for (const [location, stats] of files) {
      const status = unignored ? (unignored.get(location) ?? "ignored") : "unknown";
      if (status !== "tracked" && last[this.#pathOf(location)] === versionOf(stats)) kinds.made.push(location);
      else if (!this.holdsSource && (isAllBuilt || status === "ignored")) kinds.leftovers.push(location);
      else kinds.sources.push(location);
    }
    return kinds;
  }

  /** Deletes `made`, and the folders of the last run that are then empty. */
  clear(made: readonly string[]): void {
    for (const location of made) rmSync(location, { force: true });
    for (const path of this.#lastRun()?.folders.toReversed() ?? []) removeIfEmpty(join(this.location, path));
  }

  /** Notes what is new since `before` as the command's own. */
  record(before: Listing | undefined, key: string | undefined): void {
    const { files, folders } = this.list();
    const made = [...files].filter(([location]) => !before?.files.has(location));
    const lastRun: LastRun = {
      files: Object.fromEntries(made.map(([location, stats]) => [this.#pathOf(location), versionOf(stats)])),
      folders: [...folders].filter((folder) => !before?.folders.has(folder)).map((folder) => this.#pathOf(folder)),
      key,
    };
    this.#state.write(this.#entry, "output 1", lastRun);
    const isRewritten = ([location, stats]: [string, Stats]): boolean =>
      versionOf(before?.files.get(location) ?? stats) !== versionOf(stats);
    this.#rewritten = new Map([...files].filter(isRewritten).map(([location, stats]) => [location, versionOf(stats)]));
  }

  /** Whether the file is as the run that has just ended rewrote it. */
  isRewritten(location: string): boolean {
    const stats = lstatSync(location, { throwIfNoEntry: false });
    return stats !== undefined && this.#rewritten.get(location) === versionOf(stats);
  }

  /** Whether the disk holds all that a run under `key` left. */
  isCurrent(key: string): boolean {
    const last = this.#lastRun();
    if (last?.key !== key) return false;
    const { made } = this.classify();
    return made.length > 0 && made.length === Object.keys(last.files).length;
  }

  /** Follows no link below the output, and passes over repositories, state and lambda-ship's own files. */
  list(): Listing {
    const listing: Listing = { files: new Map(), folders: new Set() };
    const ownFiles = this.#workspace.ownFiles();
    const visit = (location: string): void => {
      const stats = lstatSync(location, { throwIfNoEntry: false });
      if (stats === undefined || ownFiles.includes(location)) return;
      if (!stats.isDirectory()) {
        // An edit makes a file the user's, so its time belongs in the log of reads.
        writtenAt(location);
        return void listing.files.set(location, stats);
      }
      listing.folders.add(location);
      for (const name of namesIn(location)) {
        const reason = ruleFor(name, name, false)?.reason;
        if (reason !== "tool-folder" && reason !== "terraform") visit(location + sep + name);
      }
    };
    if (exists(this.location) && !lstatSync(this.location, { throwIfNoEntry: false })?.isSymbolicLink())
      visit(this.location);
    return listing;
  }

  #pathOf(location: string): string {
    return location.slice(this.location.length + 1);
  }

  #lastRun(): LastRun | undefined {
    return this.#state.read<LastRun>(this.#entry, "output 1")?.value;
  }
}

export interface Listing {
  files: Map<string, Stats>;
  /** Each before those in it. */
  folders: Set<string>;
}

/** Removes the folders above `location` that are empty, up to `top` and without it. */
export function removeEmptyParents(location: string, top: string): void {
  for (let folder = dirname(location); folder.startsWith(top + sep) && removeIfEmpty(folder); )
    folder = dirname(folder);
}

function removeIfEmpty(folder: string): boolean {
  try {
    rmdirSync(folder);
    return true;
  } catch {
    return false;
  }
}

// Without ctime, which moves whenever an installer links the same file into another project.
function versionOf({ size, mtimeMs, ino }: Stats): string {
  return `${size} ${mtimeMs} ${ino}`;
}
