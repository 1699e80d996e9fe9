import { existsSync } from "node:fs";
import { basename } from "node:path";
import { InputPaths, type Root } from "../../archive/reads/paths.ts";
import { entriesOf, type Read } from "../../archive/reads/saved.ts";
import { layoutOf } from "../../build/pipeline/workbench.ts";
import { LOCAL_STATE } from "../../builders/inputs/input-files.ts";
import type { InputsSeen } from "../../builders/last-build/saved-inputs.ts";
import { isWithin } from "../../system/files/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Change, WatchedPaths } from "./watcher.ts";

/** The paths that matter to a workspace, and which packages each one affects. */
export class WorkspaceInputs implements WatchedPaths {
  /** A build that failed has not said all that it reads, so the whole checkout is watched until it passes. */
  watchesAll = false;
  readonly #packages = new Map<string, InputPaths>();
  readonly #reads = new Map<string, readonly Read[]>();
  #top = "";
  #config = new InputPaths({ reads: [] }, "");
  #everything = this.#config;
  #configFile: string | undefined;
  #stateDir = "";
  #outputs: readonly string[] = [];

  setWorkspace(workspace: Workspace): void {
    const { root, configFile, stateDir } = workspace;
    this.#configFile = configFile;
    this.#stateDir = stateDir;
    this.#outputs = workspace.ownFiles().filter((file) => file !== configFile);
    this.#top = layoutOf(workspace).top;
    const config = configFile === undefined ? [] : [{ kind: "file", location: configFile, answer: "" } as const];
    const rules = { exclude: LOCAL_STATE, noDefaults: false, withSecrets: true, unignored: false, path: "" };
    this.#config = new InputPaths({ reads: config }, root);
    this.#everything = new InputPaths({ reads: [{ kind: "tree", location: this.#top, rules, answer: "" }] }, root);
  }

  /** Takes the place of what these packages read before. */
  follow(inputs: InputsSeen): void {
    for (const [name, read] of inputs) {
      this.#packages.set(name, new InputPaths(read, this.#top));
      this.#reads.set(name, read.reads);
    }
  }

  /** Whether a file came and went since the package was last read, as the temporary file of `sed -i` or of an editor does. */
  wasTemporary(location: string, name: string): boolean {
    if (existsSync(location)) return false;
    const held = (read: Read): boolean => [...entriesOf(read).keys()].some((entry) => isWithin(location, entry));
    return !this.#reads.get(name)?.some(held);
  }

  /** Those of `selected` that must be built again. */
  affectedBy(change: Change, selected: readonly string[]): readonly string[] {
    if (change.location === this.#configFile) return selected;
    const names = [...this.#packages].flatMap(([name, paths]) => (paths.isAffectedBy(change) ? name : []));
    // A package that is not selected was read because a selected one takes its output.
    return names.every((name) => selected.includes(name)) ? names : selected;
  }

  isKnownInput(change: Change): boolean {
    return change.location === this.#configFile || [...this.#packages.values()].some((one) => one.isAffectedBy(change));
  }

  matters(change: Change): boolean {
    if (this.#isOwnOutput(change.location)) return false;
    return this.isKnownInput(change) || (this.watchesAll && this.#everything.isAffectedBy(change));
  }

  isWatched(folder: string): boolean {
    return !this.#isOwnOutput(folder) && [this.#config, ...this.#all()].some((paths) => paths.needsWatching(folder));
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
