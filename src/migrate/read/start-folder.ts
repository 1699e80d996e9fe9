// `path.cwd` is the folder that Terraform was started in. With -chdir that is not the root module, and only the files
// on disk show which folder the team uses.

import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { ancestors, isWithin } from "../../system/files/paths.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { membersOf, plain, Unknown, type Value } from "../../terraform/hcl/evaluate/values.ts";
import { findGenerators, wordsOf } from "./generators.ts";
import type { ModuleInstance } from "./instance.ts";
import type { Module } from "./modules.ts";
import { scriptsIn } from "./pipelines.ts";

const NAMES_CODE = ["source_dir", "source_file", "source_path", "source", "filename", "local_existing_package"];

/** `open` gives the root module as it is when Terraform starts in a folder. */
export function findStartFolder(
  module: Module,
  workspace: string,
  open: (cwd: string) => ModuleInstance,
): string | Unknown {
  const top = findRepositoryRoot(module.dir) ?? workspace;
  const folders = [...ancestors(module.dir)].filter((folder) => isWithin(top, folder));
  if (folders.length < 2 || !readsCwd(module)) return module.dir;
  // A path that leads out of the repository, or to a folder above the root module, says nothing by existing.
  const isThere = (path: string): boolean => isWithin(top, path) && !isWithin(path, module.dir) && existsSync(path);
  const scores = folders.map((folder) =>
    pathsIn(open(folder)).reduce((sum, path) => sum + (isThere(path) ? 2 : Number(isThere(dirname(path)))), 0),
  );
  const likeliest = folders.filter((_, index) => scores[index] === Math.max(...scores));
  const ownPaths = (folder: string): string[] => {
    const ofOthers = folders.filter((other) => other !== folder).flatMap((other) => pathsIn(open(other)));
    return pathsIn(open(folder)).filter((path) => !ofOthers.includes(path));
  };
  const clues = [
    (folder: string): boolean => startsFrom(folder, module.dir),
    (folder: string): boolean => makesOneOf(folder, ownPaths(folder)),
  ];
  const [best, rival] = clues.reduce((left, clue) => (left.some(clue) ? left.filter(clue) : left), likeliest);
  if (rival === undefined) return best as string;
  const reason = "path.cwd is the folder that Terraform is started in, and the files do not show which that is";
  return new Unknown(reason, "<path.cwd>");
}

/** Whether a Makefile or script in `folder` runs the root module with -chdir. */
function startsFrom(folder: string, rootModule: string): boolean {
  return scriptsIn(folder)
    .flatMap(({ text }) => [...text.matchAll(/-chdir=["']?([\w./-]+)/g)])
    .some(([, dir = ""]) => resolve(folder, dir) === rootModule);
}

/** Whether a Makefile or script that stays in `folder` names one of `paths`, as a build names its output. */
function makesOneOf(folder: string, paths: readonly string[]): boolean {
  return scriptsIn(folder)
    .filter(({ text }) => !/\b(cd|pushd)\s|\s-C\s|-chdir/.test(text))
    .flatMap(({ text }) => wordsOf(text))
    .some((word) => /\w[./]\w/.test(word) && paths.includes(resolve(folder, word)));
}

function readsCwd({ files, blocks }: Module): boolean {
  return files.some(({ text }) => text.includes("path.cwd")) || blocks.some(({ callee }) => callee && readsCwd(callee));
}

function pathsIn(root: ModuleInstance): string[] {
  const instances = root.allInstances();
  const textsIn = (given: Value): string[] => {
    const value = plain(given);
    return typeof value === "string" ? [value] : membersOf(value).flatMap(textsIn);
  };
  const named = instances.flatMap((one) => NAMES_CODE.flatMap((name) => textsIn(one.given(name) ?? null)));
  const ofScripts = findGenerators(instances).flatMap(({ script, paths }) => (script ? paths : []));
  return [...named.map((path) => root.pathOf(path)), ...ofScripts];
}
