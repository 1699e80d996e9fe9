import { statSync } from "node:fs";
import { join } from "node:path";
import { diskFile, type PackageFile } from "../../archive/package-file.ts";
import { ShipError } from "../../system/errors.ts";
import { isFile, isFolder, show } from "../../system/files/lookup.ts";
import { relativePath } from "../../system/files/paths.ts";
import { sha256 } from "../../system/hash.ts";
import type { OptionsOf } from "../../workspace/builders/options.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import { openArchive } from "../archive/build.ts";
import type { BuildContext, Ordering, PreparedBuild } from "../builder.ts";
import { scanSources } from "../files/build.ts";
import { watchForCopies } from "../ignored/copies.ts";
import { compiledSourceOf } from "../inputs/main-source.ts";
import { copyFile, digestOf } from "../inputs/package-files.ts";
import { placeInLayer } from "../layer.ts";
import { reportLeftOutOfOutput, withinReach } from "../secrets/left-out.ts";
import { withoutWorkspaceFiles } from "../secrets/output.ts";
import { hashVariables, requireDeclaredVariables } from "./environment.ts";
import { findInputs, isNamedInput } from "./inputs.ts";
import { requireLocalProjects } from "./local-projects.ts";
import { inBuildOrder, producersOf } from "./order.ts";
import { CommandOutput } from "./output.ts";
import { runExclusively, whenIdle } from "./queue.ts";
import { type Command, runAfresh } from "./run.ts";

type Options = OptionsOf<"command">;

const ARCHIVE = /\.(zip|jar)$/i;

export async function prepareCommand(
  pkg: SourcePackage,
  context: BuildContext,
  options: Options,
): Promise<PreparedBuild> {
  const { command, inputs } = await readCommand(pkg, context, options);
  const { folder, output } = command;
  const run = async (): Promise<PackageFile[]> => {
    const named =
      options.inputs?.filter((input) => !input.startsWith("!")).map((input) => resolveTyped(folder, input)) ?? [];
    const withoutCopies = watchForCopies([folder, ...named], pkg, context, (location) =>
      isNamedInput(location, command, context),
    );
    const made = await runAfresh(command, context, () =>
      collect(resolveTyped(folder, options.output), pkg, context, withoutCopies),
    );
    return [...made, ...scanOthers(pkg, context)];
  };
  return {
    inputs,
    run: () => runExclusively([folder, output.location], context.workspace, run),
    hasRewritten: (location) => output.isRewritten(location) && context.scanner.git.statusOf(location) !== "tracked",
  };
}

export const ORDERING: Ordering = { inBuildOrder, producersOf, updateOutput };

async function updateOutput(pkg: SourcePackage, context: BuildContext, wasResolved: boolean): Promise<void> {
  const { command } = await readCommand(pkg, context, pkg.build as Options);
  const { folder, options, output, key } = command;
  await runExclusively([folder, output.location], context.workspace, async () => {
    // Without inputs, or with --refresh, resolving the package has run the command.
    const isCurrent = key === undefined || context.refresh ? wasResolved : output.isCurrent(key);
    if (!isCurrent) await runAfresh(command, context, async () => requireOutput(resolveTyped(folder, options.output)));
    context.scanner.hide(output.classify().leftovers.filter((location) => !command.isInput(location)));
  });
}

async function readCommand(
  pkg: SourcePackage,
  context: BuildContext,
  options: Options,
): Promise<{ command: Command; inputs: PreparedBuild["inputs"] }> {
  const { folder } = compiledSourceOf(pkg);
  requireDeclaredVariables(options, folder, context);
  const output = new CommandOutput(resolveTyped(folder, options.output), folder, context.workspace);
  await whenIdle([output.location]);
  const place = { pkg, options, folder, output };
  const files = findInputs(place, context);
  const { made, sources, leftovers } = output.classify();
  const generated = new Set(made);
  files.remove((location) => generated.has(location));
  // They ship, so they count whether `inputs` names them or not.
  if (!output.holdsSource && sources.length > 0) {
    const other = new Set([...made, ...leftovers]);
    files.add(output.location, [], (path) => !other.has(join(output.location, path)));
  }
  const values = {
    recipe: "command 1",
    run: options.run,
    output: relativePath(folder, resolveTyped(folder, options.output)),
    env: hashVariables(options.env),
    files: await files.digest(folder),
    others: await digestOf(scanOthers(pkg, context), context),
  };
  const inputs = { values, output: output.holdsSource ? undefined : output.location };
  if (options.inputs === undefined) {
    // There is no record to keep true, so one plain file may stay. A zip would keep its old entries.
    const isInput = (location: string): boolean => location === output.location && !ARCHIVE.test(location);
    const gaps = ["its command lists no inputs"];
    return { command: { ...place, isInput, key: undefined }, inputs: { ...inputs, gaps } };
  }
  const locations = new Set(files.locations());
  if (!context.allows("input-unlisted")) requireLocalProjects(folder, [...locations]);
  const key = sha256(JSON.stringify([pkg.name, pkg.target, values]));
  return { command: { ...place, isInput: (location) => locations.has(location), key }, inputs };
}

function scanOthers(pkg: SourcePackage, context: BuildContext): PackageFile[] {
  return scanSources({ ...pkg, sources: compiledSourceOf(pkg).others }, context);
}

function requireOutput(output: string): void {
  if (isFile(output) || isFolder(output)) return;
  throw new ShipError({
    code: "output-missing",
    message: `the command did not make ${show(output)}`,
    fix: "correct build.output, which is relative to the package's source; if something else makes it, name it in build.inputs",
  });
}

async function collect(
  output: string,
  pkg: SourcePackage,
  context: BuildContext,
  withoutCopies: (files: PackageFile[]) => PackageFile[],
): Promise<PackageFile[]> {
  requireOutput(output);
  if (isFile(output) && ARCHIVE.test(output)) return withoutCopies(await openArchive(output, pkg, context));
  const { exclude, keepLinks } = pkg;
  const { files, leftOut } = context.scanner.scan([{ from: output, to: "" }], { exclude, keepLinks });
  reportLeftOutOfOutput(withinReach(leftOut, pkg.target), context);
  return snapshot(
    placeInLayer(withoutWorkspaceFiles(withoutCopies(files), exclude, context), pkg.target),
    context.scratchFolder(),
  );
}

/** Files are zipped after the command's lock is released, when another command may overwrite them. */
function snapshot(files: readonly PackageFile[], folder: string): PackageFile[] {
  return files.map((file, number) => {
    if (file.content instanceof Uint8Array) return file;
    const copy = join(folder, String(number));
    copyFile(file, copy);
    return { ...file, content: { ...diskFile(copy, statSync(copy)), origin: file.content.location } };
  });
}
