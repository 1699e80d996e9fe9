import { InputPaths } from "../../archive/reads/paths.ts";
import { entriesOf, LEFT_OUT, type Read } from "../../archive/reads/saved.ts";
import { exists } from "../../system/files/lookup.ts";
import { ancestors } from "../../system/files/paths.ts";
import { GitFiles } from "../../system/git/status.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { uncommittedCodeAmong } from "../ignored/used.ts";
import { type LastBuild, readLastBuild } from "./last-build.ts";
import type { SavedInputs } from "./saved-inputs.ts";

/**
 * Tells whether a file that differs from the commit is an input of the stack's packages. `inputs` are those that a
 * build under way has read; the rest are the last build's.
 */
export function inputTestOf(
  workspace: Workspace,
  inputs: ReadonlyMap<string, SavedInputs> = new Map(),
): (location: string, isTracked: boolean) => boolean {
  const all = new Map<string, SavedInputs>([...(readLastBuild(workspace)?.packages ?? []), ...inputs]);
  const reads = [...new Set([...all.values()].flatMap((each) => each.reads))];
  const mayReadAnything = workspace.packages.some(({ name, before, kind }) => {
    const known = all.get(name);
    return before !== undefined || known === undefined || (kind === "source" && known.gaps.length > 0);
  });
  // With their folders, since git names a submodule in place of its files.
  const read = new Set<string>();
  for (const location of [workspace.configFile ?? [], reads.flatMap(filesOf)].flat()) {
    for (const place of ancestors(location)) if (read.size === read.add(place).size) break;
  }
  const paths = new InputPaths({ reads }, workspace.root);
  return (location, isTracked) =>
    read.has(location) ||
    (isTracked &&
      (mayReadAnything || (!exists(location) && paths.isAffectedBy({ location, isFolder: false, isRename: true }))));
}

/** Git's status does not show it. */
export function bundlesIgnoredCode(workspace: Workspace, inputs?: ReadonlyMap<string, SavedInputs>): boolean {
  const context = { workspace, scanner: { git: new GitFiles(), generation: {} } };
  let last: LastBuild | undefined;
  const lastInputsOf = (name: string): SavedInputs | undefined => {
    last ??= readLastBuild(workspace);
    return last?.packages.get(name);
  };
  return workspace.packages.some((pkg) => {
    if (pkg.kind !== "source" || pkg.build.use !== "node") return false;
    const { reads = [] } = inputs?.get(pkg.name) ?? lastInputsOf(pkg.name) ?? {};
    const files = reads.filter(({ kind }) => kind !== "tree").flatMap(filesOf);
    return uncommittedCodeAmong(files, pkg, context).length > 0;
  });
}

function filesOf(read: Read): string[] {
  if (read.kind !== "tree" && read.kind !== "file" && read.kind !== "bytes") return [];
  return [...entriesOf(read)].flatMap(([location, version]) => (version === LEFT_OUT ? [] : location));
}
