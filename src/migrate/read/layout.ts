// The Terraform folders of a repository, and which of them call which. The files are searched and not parsed, so that
// a broken one somewhere else stops nothing.

import { accessSync, constants, existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import { isTerragruntUnit } from "../../system/files/terragrunt-unit.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { GitFiles } from "../../system/git/status.ts";
import { terraformFilesIn } from "../../terraform/files.ts";
import { isLocalSource, localModuleFolder } from "../../terraform/modules.ts";
import { readUnit, UNIT_FILE, type Unit } from "./terragrunt.ts";

export interface Folder {
  dir: string;
  /** Its first file, for a note to point at. */
  file: string;
  unit: Unit | undefined;
  /** The local modules that it calls, each with the file that has the call. */
  calls: { path: string; target: string }[];
  /** Whether its own files have a function, a layer, or a call of a remote module that may make one. */
  hasFunction: boolean;
  /** Whether it declares `var.lambda_artifacts`. */
  isAdopted: boolean;
  /** Whether it seems to be there for others to call, and not to be applied. */
  isLibrary: boolean;
  hasBackend: boolean;
}

const MAX_FOLDERS = 20_000;
const COMMENT = /^[ \t]*(#|\/\/).*|^[ \t]*\/\*[\s\S]*?\*\//gm;
const SOURCE = /\bsource"?\s*[=:]\s*"([^"]*)"/g;
const FUNCTION = /\bresource\s+"?aws_lambda_(function|layer_version)["\s]|"aws_lambda_(function|layer_version)"\s*:/;
const BACKEND = /^\s*(backend\s+"|cloud\s*\{)|"backend"\s*:/m;
const PROVIDER = /^\s*provider\s+"?\w+"?\s*\{|"provider"\s*:\s*[{[]/m;
const INTERFACE = /^\s*(output|variable)\s+(?!"lambda_(artifacts|ship))/m;
const VALUES_OR_STATE = /\.tfvars(\.json)?$|\.tfstate$/;
export const SAMPLE = /(^|\/)(examples?|samples?|tests?|fixtures|testdata)\//;
export const IN_MODULES = /(^|\/)_?modules\//;

export class Layout {
  /** The top of the repository; without git, the workspace. */
  readonly top: string;
  readonly hasRepository: boolean;
  readonly folders = new Map<string, Folder>();

  private constructor(workspace: string) {
    const repository = findRepositoryRoot(workspace);
    this.top = repository ?? workspace;
    this.hasRepository = repository !== undefined;
  }

  static async survey(workspace: string): Promise<Layout> {
    const layout = new Layout(workspace);
    const git = new GitFiles();
    const dirs = [layout.top];
    for (const dir of dirs) {
      if (isTerragruntUnit(dir) || terraformFilesIn(dir).length > 0)
        layout.folders.set(dir, await readFolder(dir, layout.top));
      // What git ignores is some tool's copy, such as a vendored module.
      const below = subfoldersOf(dir).filter((one) => isWithin(one, workspace) || !git.outermostIgnored(one));
      if (dirs.length < MAX_FOLDERS) dirs.push(...below);
    }
    for (const folder of layout.folders.values()) {
      // A folder with a backend is applied itself, so an example that calls it does not make it a child module.
      const isSample = SAMPLE.test(`${relativePath(layout.top, folder.dir)}/`);
      if (isSample) folder.calls = folder.calls.filter(({ target }) => !layout.folders.get(target)?.hasBackend);
    }
    return layout;
  }

  /** The folders that no other calls. */
  uncalled(): Folder[] {
    const called = new Set([...this.folders.values()].flatMap(({ calls }) => calls.map(({ target }) => target)));
    return [...this.folders.values()].filter(({ dir }) => !called.has(dir));
  }

  /** The folder itself, and each module that it calls, directly or not. */
  reachedFrom(dir: string): Set<string> {
    const reached = new Set([dir]);
    for (const one of reached) for (const { target } of this.folders.get(one)?.calls ?? []) reached.add(target);
    return reached;
  }

  reachesFunction(dir: string): boolean {
    return [...this.reachedFrom(dir)].some((one) => this.folders.get(one)?.hasFunction);
  }

  /** The root modules and Terragrunt units. */
  roots(): Folder[] {
    return this.uncalled().filter(({ isLibrary }) => !isLibrary);
  }
}

function subfoldersOf(dir: string): string[] {
  const isReadable = (path: string): boolean => {
    try {
      accessSync(path, constants.R_OK | constants.X_OK);
      return true;
    } catch {
      return false;
    }
  };
  return readdirSync(dir, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !entry.name.startsWith(".") && entry.name !== "node_modules")
    .map(({ name }) => join(dir, name))
    .filter(isReadable)
    .sort();
}

async function readFolder(dir: string, top: string): Promise<Folder> {
  const files = terraformFilesIn(dir).map((name) => {
    const path = join(dir, name);
    return { path, text: readFileSync(path, "utf8").replace(COMMENT, "") };
  });
  const text = files.map((file) => file.text).join("\n");
  const unit = existsSync(join(dir, UNIT_FILE)) ? await readUnit(dir) : undefined;
  const sources = files.flatMap(({ path, text }) =>
    [...text.matchAll(SOURCE)].map(([, source = ""]) => ({ path, source: source.replaceAll("\\\\", "/") })),
  );
  const calls = sources
    .map(({ path, source }) => ({ path, target: localModuleFolder(dir, source) }))
    .concat(
      // An edit to a file reaches each folder that links to it.
      files
        .filter(({ text }) => FUNCTION.test(text))
        .map(({ path }) => ({ path, target: dirname(realpathSync.native(path)) })),
    )
    .concat({ path: join(dir, UNIT_FILE), target: unit?.localSource })
    .flatMap(({ path, target }) => (target === undefined || target === dir ? [] : { path, target }));
  const remote = sources.map(({ source }) => source).filter((one) => !isLocalSource(one) && /^[^$]+\/.+\//.test(one));
  const names = readdirSync(dir);
  const isRoot = unit !== undefined || BACKEND.test(text) || names.some((name) => VALUES_OR_STATE.test(name));
  const mayBeRoot = PROVIDER.test(text) || !INTERFACE.test(text) || names.includes(".terraform.lock.hcl");
  return {
    dir,
    file: files[0]?.path ?? join(dir, UNIT_FILE),
    unit,
    calls,
    hasFunction:
      FUNCTION.test(text) ||
      remote.some((source) => /lambda/i.test(source)) ||
      (remote.length > 0 && /^\s*(\w+_)?handler\s*=/m.test(text)),
    isAdopted: /variable"?\s*(:\s*\{\s*)?"lambda_artifacts"/.test(text),
    hasBackend: BACKEND.test(text),
    isLibrary: !isRoot && (IN_MODULES.test(relativePath(top, dir)) || !mayBeRoot),
  };
}
