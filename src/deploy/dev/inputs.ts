import { basename } from "node:path";
import { InputPaths, type Root } from "../../builders/input-paths.ts";
import { LOCAL_STATE } from "../../builders/inputs/input-files.ts";
import { isWithin } from "../../system/files/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Change, WatchedPaths } from "./watcher.ts";

/** The paths that matter to a workspace, and which packages each one affects. */
export class WorkspaceInputs implements WatchedPaths {
  /** A build that failed has not said all that it reads, so the whole workspace is watched until it passes. */
  watchesAll = false;
  readonly #packages = new Map<string, InputPaths>();
  #config = new InputPaths();
  #everything = new InputPaths();
  #configFile: string | undefined;
  #stateDir = "";
  #outputs: readonly string[] = [];

  setWorkspace(workspace: Workspace): void {
    const { root, configFile, stateDir } = workspace;
    this.#configFile = configFile;
    this.#stateDir = stateDir;
    this.#outputs = workspace.ownFiles().filter((file) => file !== configFile);
    this.#config = new InputPaths();
    if (configFile !== undefined) this.#config.addFile(configFile);
    this.#everything = new InputPaths();
    this.#everything.addTree(root, LOCAL_STATE);
  }

  /** Forgets what these packages read before. */
  startBuild(names: readonly string[]): void {
    for (const name of names) this.#packages.delete(name);
  }

  of(name: string): InputPaths {
    const paths = this.#packages.get(name) ?? new InputPaths();
    this.#packages.set(name, paths);
    return paths;
  }

  /** Those of `selected` that must be built again. */
  affectedBy(change: Change, selected: readonly string[]): readonly string[] {
    if (change.location === this.#configFile) return selected;
    const names = [...this.#packages].flatMap(([name, paths]) => (isAffected(paths, change) ? name : []));
    // A package that is not selected was read because a selected one takes its output.
    return names.every((name) => selected.includes(name)) ? names : selected;
  }

  isKnownInput(change: Change): boolean {
    return change.location === this.#configFile || [...this.#packages.values()].some((one) => isAffected(one, change));
  }

  matters(change: Change): boolean {
    if (this.#isOwnOutput(change.location)) return false;
    return this.isKnownInput(change) || (this.watchesAll && isAffected(this.#everything, change));
  }

  isWatched(folder: string): boolean {
    const isNeeded = (paths: InputPaths): boolean => paths.leadsThrough(folder) || paths.has(folder, true);
    return !this.#isOwnOutput(folder) && [this.#config, ...this.#all()].some(isNeeded);
  }

  roots(): Root[] {
    return [this.#config, ...this.#all()]
      .flatMap((paths) => paths.roots())
      .filter(({ folder }) => !this.#isOwnOutput(folder));
  }

  #all(): InputPaths[] {
    return [...this.#packages.values(), ...(this.watchesAll ? [this.#everything] : [])];
  }

  #isOwnOutput(location: string): boolean {
    const isTemporary = basename(location).startsWith(".lambda-ship.");
    return isTemporary || isWithin(this.#stateDir, location) || this.#outputs.includes(location);
  }
}

function isAffected(paths: InputPaths, { location, isFolder, isRename }: Change): boolean {
  return paths.has(location, isFolder) || (isRename && paths.leadsThrough(location));
}
