import { join } from "node:path";
import { literalPattern } from "../../archive/patterns.ts";
import { inputMissing, isFolder, realPathOf } from "../../system/files/lookup.ts";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { InputFiles, LOCAL_STATE } from "../inputs/input-files.ts";
import { Byproducts } from "./byproducts.ts";
import { allOutputs, outputsBeside } from "./order.ts";
import type { Command } from "./run.ts";

/** Few commands read these, and an edit to one should not make a new zip. docs/reference/builders.md lists them. */
export const NOT_BUILT_FROM: readonly string[] = [
  ...["*.tf", "*.tf.json", "*.tofu", "*.tofu.json", "*.tftest.hcl", ".terraform.lock.hcl", "terragrunt.hcl", "*.md"],
  ...["test/", "tests/", "__tests__/", "/spec/", "*.test.*", "*.spec.[cm][jt]s", "*.spec.[jt]s", "*.spec.[jt]sx"],
  ...["test_*.py", "*_test.py", "conftest.py", "*_test.go", "*_spec.rb"],
];

type Place = Pick<Command, "pkg" | "options" | "folder" | "output">;

/** The files of the command's source, and those that `inputs` adds. */
export function findInputs(command: Place, context: BuildContext): InputFiles {
  const { pkg, options, folder, output } = command;
  const files = new InputFiles(context, LOCAL_STATE, { withSecrets: true });
  const outputs = [output.location, ...outputsBeside(pkg, context.workspace)];
  for (const pattern of options.inputs?.filter((each) => !each.startsWith("!")) ?? []) {
    const location = resolveTyped(folder, pattern);
    const found = files.addMatches(folder, pattern, (input) => excludeIn(input, command, outputs));
    if (found.length === 0 && !isFolder(location)) throw inputMissing(location, "build.inputs");
  }
  const isByproduct = new Byproducts(folder, context).recall();
  files.addUnignored(folder, excludeInSource(command, context.workspace), (path) => !isByproduct(path));
  return files;
}

/** The locations of the files that count without being named, with the byproducts. */
export function listSource(command: Place, context: BuildContext): string[] {
  const files = new InputFiles(context, LOCAL_STATE, { withSecrets: true });
  return files.addUnignored(command.folder, excludeInSource(command, context.workspace));
}

function excludeInSource(command: Place, workspace: Workspace): string[] {
  const { pkg, folder, output } = command;
  // A command that works inside its output ships the whole source.
  if (output.holdsSource) return excludeIn(folder, command, outputsBeside(pkg, workspace));
  return [...NOT_BUILT_FROM, ...excludeIn(folder, command, foldersOfOthers(pkg, workspace))];
}

/** Every command's output, and the sources of the other packages. */
export function foldersOfOthers(pkg: Package, workspace: Workspace): string[] {
  const own = foldersOf(pkg);
  const others = workspace.withStack(null).packages.flatMap(foldersOf);
  return [...allOutputs(workspace), ...others.filter((other) => !own.includes(other))];
}

function foldersOf(pkg: Package): string[] {
  const sources = pkg.kind === "source" ? pkg.sources.flatMap((source) => ("from" in source ? source.from : [])) : [];
  const context = pkg.kind === "image" && pkg.recipe ? [pkg.recipe.context] : [];
  return [...sources, ...context].filter(isFolder).map(realPathOf);
}

/** The `!patterns` of `inputs`, and the locations in `skipped`, as patterns for the folder `input`. */
function excludeIn(input: string, { options, folder }: Place, skipped: readonly string[]): string[] {
  const unwanted = options.inputs?.flatMap((pattern) => (pattern.startsWith("!") ? pattern.slice(1) : [])) ?? [];
  // A pattern with a slash before its end starts from the source, and has to be restated for each input folder.
  const anchored = unwanted.filter((pattern) => /\/./.test(pattern) && !pattern.startsWith("**/"));
  const below = (places: readonly string[]): string[] =>
    places.filter((place) => place !== input && isWithin(input, place)).map((place) => relativePath(input, place));
  return [
    ...unwanted.filter((pattern) => !anchored.includes(pattern)),
    ...below(skipped).map(literalPattern),
    ...below(anchored.map((pattern) => join(folder, pattern))).map((path) => `/${path}`),
  ];
}

/** Whether `inputs` names the file, or the folder that git ignores it with, and not just a folder or a pattern that covers it. */
export function isNamedInput(location: string, { folder, options }: Place, { scanner }: BuildContext): boolean {
  const ignored = scanner.git.outermostIgnored(location) ?? location;
  return (options.inputs ?? []).some((input) => {
    const named = resolveTyped(folder, input.replace(/\/?[^/]*[*?[].*/, ""));
    return !input.startsWith("!") && isWithin(ignored, named) && isWithin(named, location);
  });
}
