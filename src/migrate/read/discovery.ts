// Which root modules a plain `init` takes.

import { dirname } from "node:path";
import { ShipError } from "../../system/errors.ts";
import { findUp } from "../../system/files/lookup.ts";
import { displayPath, isWithin, relativePath } from "../../system/files/paths.ts";
import { listSome, shellWord } from "../../system/text.ts";
import { CONFIG_NAMES } from "../../workspace/config-file.ts";
import type { Note } from "../notes.ts";
import { type Folder, IN_MODULES, type Layout, SAMPLE } from "./layout.ts";

/** For a workspace that has no root module yet: those in it that reach a function, and all that share one with them. */
export function discoverRoots(layout: Layout, workspace: string): string[] {
  const inside = (folders: Folder[]): string[] =>
    candidates(folders, workspace).filter((dir) => isWithin(workspace, dir));
  const reaching = (dirs: string[]): string[] => dirs.filter((dir) => layout.reachesFunction(dir));
  const isIn = (pattern: RegExp, dir: string): boolean => pattern.test(`${relativePath(workspace, dir)}/`);
  const [roots, uncalled] = [inside(layout.roots()), inside(layout.uncalled())];
  const choices = [
    reaching(roots).filter((dir) => !isIn(SAMPLE, dir)),
    // A root module needs no provider block, so it may look like a library.
    reaching(uncalled).filter((dir) => !isIn(SAMPLE, dir) && !isIn(IN_MODULES, dir)),
    reaching(roots),
    rootsSharing(layout, workspace, [workspace]),
    roots.length === 0 ? reaching(uncalled) : [],
    // A new project is about to get its first function.
    layout.folders.has(workspace) ? [workspace] : [],
    roots.length === 1 ? roots : [],
  ];
  const chosen = choices.find(({ length }) => length > 0) ?? [];
  return [...new Set([...chosen, ...rootsSharing(layout, workspace, chosen)])].sort();
}

/** The other root modules that would break if the modules that lead from `dirs` to a function were edited. */
export function rootsSharing(layout: Layout, workspace: string, dirs: readonly string[]): string[] {
  const roots = candidates(layout.roots(), workspace);
  const group = new Set(dirs);
  for (const dir of group) {
    const edited = [...layout.reachedFrom(dir)].filter((module) => layout.reachesFunction(module));
    for (const root of roots) if (edited.some((module) => layout.reachedFrom(root).has(module))) group.add(root);
  }
  return [...group].filter((dir) => !dirs.includes(dir));
}

/** A folder below another config is that config's to migrate. */
function candidates(folders: readonly Folder[], workspace: string): string[] {
  return folders
    .map(({ dir }) => dir)
    .filter((dir) => {
      const config = findUp(dir, ...CONFIG_NAMES);
      return config === undefined || isWithin(dirname(config), workspace);
    });
}

/** Names each folder in the workspace that has functions and is not part of the migration. */
export function notesOnOthers(layout: Layout, workspace: string, taken: readonly string[]): Note[] {
  const reached = new Set(taken.flatMap((dir) => [...layout.reachedFrom(dir)]));
  const others = candidates(layout.uncalled(), workspace).filter((dir) => isWithin(workspace, dir));
  return others.flatMap((dir): Note | [] => {
    const { file, unit, isAdopted, isLibrary } = layout.folders.get(dir) as Folder;
    const place = { path: file, line: 1, address: unit ? "terragrunt" : "terraform" };
    if (/lambda/i.test(unit?.remoteSource ?? "")) {
      const reason = "this unit may make a function, but its source is not a folder that init can edit";
      return { ...place, reason, fix: "if that module is in this repository, run init --terraform on it" };
    }
    if (reached.has(dir) || isAdopted || !layout.reachesFunction(dir)) return [];
    const flag = `--terraform ${shellWord(displayPath(dir))}`;
    return isLibrary
      ? {
          ...place,
          reason: "nothing calls this module, so its functions are left alone",
          fix: `if it is a root module, run init ${flag}`,
        }
      : {
          ...place,
          reason: "this root module has functions too, and is not in the config",
          fix: `to add it, run init ${flag}`,
        };
  });
}

/** Why `discoverRoots` found nothing. */
export function noRootModule(layout: Layout, workspace: string): ShipError {
  const code = "root-module-missing";
  const all = layout.uncalled().map(({ dir }) => dir);
  const withFunctions = all.filter((dir) => layout.reachesFunction(dir));
  const dirs = withFunctions.length > 0 ? withFunctions : all;
  if (dirs[0] === undefined) {
    return new ShipError({
      code,
      message: "there are no Terraform files in this folder or below it",
      fix: "for a function that is deployed without Terraform, run lambda-ship init --function NAME; for a new root module, lambda-ship init --terraform .",
    });
  }
  const there = listSome(dirs.map(displayPath), 5);
  return new ShipError({
    code,
    message: `no root module in this folder or below it has a function; there is Terraform in ${there}`,
    fix: `name the root module: lambda-ship init --terraform ${shellWord(displayPath(dirs.find((dir) => isWithin(workspace, dir)) ?? dirs[0]))}; or, for a function that is deployed without Terraform, run lambda-ship init --function NAME`,
  });
}
