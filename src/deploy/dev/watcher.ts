import { lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { type FSWatcher, watch } from "chokidar";
import type { PathChange, Root } from "../../archive/reads/paths.ts";
import { sleep, unlessAborted } from "../../system/abort.ts";
import { codeOf, messageOf, ShipError } from "../../system/errors.ts";
import { commonFolder, isFolder } from "../../system/files/lookup.ts";
import { isMissing } from "../../system/files/read.ts";
import { type Host, warn } from "../../system/progress.ts";

export interface Change extends PathChange {
  timeMs: number;
}

export interface WatchedPaths {
  /** The watcher starts again when these change. */
  roots(): Root[];
  isWatched(folder: string): boolean;
  matters(change: Change): boolean;
}

/** A save is often several writes, and a checkout is many. */
const QUIET_MS = 30;
const LONGEST_WAIT_FOR_QUIET_MS = 2_000;

/** Collects the changes that matter. It watches folders and not files, which would run out of handles. */
export class Watcher {
  readonly #paths: WatchedPaths;
  readonly #host: Host;
  readonly #changes = new Map<string, Change>();
  readonly #watchedFolders = new Set<string>();
  #watcher: FSWatcher | undefined;
  /** The roots that the watcher was started for. Undefined when it must start again. */
  #startedFor: string | undefined;
  #lastChangeMs = 0;
  #failure: ShipError | undefined;
  #wake: (() => void) | undefined;

  constructor(paths: WatchedPaths, host: Host) {
    this.#paths = paths;
    this.#host = host;
  }

  /** Follows the paths as they are now. What changed in them after `sinceMs`, while nobody watched, counts too. */
  async watch(sinceMs: number): Promise<void> {
    const roots = this.#paths.roots();
    const layout = [...new Set(roots.map((root) => JSON.stringify(root)))].sort().join();
    if (layout === this.#startedFor || roots[0] === undefined) return;
    await this.close();
    this.#startedFor = layout;
    const top = commonFolder(
      roots[0].folder,
      roots.map(({ folder }) => folder),
    );
    const watcher = watch(top, {
      atomic: false,
      followSymlinks: false,
      ignorePermissionErrors: true,
      ignored: (location, stats) =>
        stats !== undefined && location !== top && !(stats.isDirectory() && this.#paths.isWatched(location)),
    });
    this.#watcher = watcher;
    let isReady = false;
    watcher.on("addDir", (location) => {
      // Files may have been put in a new folder before its watch began.
      if (isReady) this.#add(location, true);
      this.#watchedFolders.add(location);
    });
    watcher.on("raw", (event, name, details) => {
      const { watchedPath } = details as { watchedPath: string };
      this.#add(name ? join(watchedPath, name) : watchedPath, event === "rename");
    });
    watcher.on("error", (error) => this.#fail(error));
    await unlessAborted(new Promise<void>((resolve) => watcher.once("ready", () => resolve())));
    isReady = true;
    for (const folder of this.#watchedFolders) this.#addMissed(folder, sinceMs);
  }

  changesSince(timeMs: number): string[] {
    return [...this.#changes.values()].flatMap((change) => (change.timeMs >= timeMs ? change.location : []));
  }

  drop(locations: readonly string[]): void {
    for (const location of locations) this.#changes.delete(location);
  }

  /** Waits for changes, and then for a pause in them. Resolves to none after `timeoutMs`. Oldest first. */
  async next(timeoutMs: number | undefined): Promise<Change[]> {
    if (this.#changes.size === 0 && !this.#failure) {
      let timer: NodeJS.Timeout | undefined;
      const woken = new Promise<void>((resolve) => {
        this.#wake = resolve;
        if (timeoutMs !== undefined) timer = setTimeout(resolve, timeoutMs);
      });
      await unlessAborted(woken).finally(() => clearTimeout(timer));
    }
    if (this.#failure) throw this.#failure;
    const deadline = Date.now() + LONGEST_WAIT_FOR_QUIET_MS;
    const left = (): number => Math.min(this.#lastChangeMs + QUIET_MS, deadline) - Date.now();
    while (left() > 0) await sleep(left());
    const changes = [...this.#changes.values()];
    this.#changes.clear();
    return changes;
  }

  async close(): Promise<void> {
    await this.#watcher?.close();
    this.#watchedFolders.clear();
  }

  #add(location: string, isRename: boolean): void {
    const wasWatched = this.#watchedFolders.has(location);
    // A folder that is replaced, as by a branch switch, loses its watch.
    if (wasWatched && isRename) this.#startedFor = undefined;
    const change = { location, isFolder: wasWatched || isFolder(location), isRename, timeMs: Date.now() };
    if (!this.#paths.matters(change)) return;
    if (!this.#changes.has(location)) this.#changes.set(location, change);
    this.#lastChangeMs = change.timeMs;
    this.#wake?.();
  }

  #addMissed(folder: string, sinceMs: number): void {
    const isNew = (location: string): boolean =>
      (lstatSync(location, { throwIfNoEntry: false })?.ctimeMs ?? 0) >= sinceMs;
    try {
      // A file that was deleted shows only in its folder's time.
      for (const location of [folder, ...readdirSync(folder).map((name) => join(folder, name))])
        if (isNew(location)) this.#add(location, false);
    } catch (error) {
      if (!isMissing(error) && codeOf(error) !== "EACCES") throw error;
    }
  }

  #fail(error: unknown): void {
    if (codeOf(error) !== "ENOSPC" && codeOf(error) !== "EMFILE") {
      warn(this.#host, "watch-incomplete", `an edit may be missed: ${messageOf(error)}`);
      return;
    }
    this.#failure = new ShipError({
      code: "watch-failed",
      message: "this machine's limit on watched folders is reached",
      fix: "name fewer packages, or raise the limit: fs.inotify.max_user_watches on Linux, and ulimit -n elsewhere",
      cause: error,
    });
    this.#wake?.();
  }
}
