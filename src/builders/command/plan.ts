import { statSync } from "node:fs";
import { join } from "node:path";
import { diskFile, type PackageFile } from "../../archive/package-file.ts";
import { ShipError } from "../../system/errors.ts";
import { isWithin, relativePath } from "../../system/files.ts";
import { sha256 } from "../../system/hash.ts";
import { quote } from "../../system/text.ts";
import type { OptionsOf } from "../../workspace/build-options.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import { openArchive } from "../archive/plan.ts";
import type { BuildContext, BuildPlan } from "../builder.ts";
import { scanSources } from "../files.ts";
import { placeInLayer } from "../layer.ts";
import { InputFiles } from "../shared/input-files.ts";
import { inputMissing, isFile, isFolder, show } from "../shared/locations.ts";
import { compiledSourceOf } from "../shared/main-source.ts";
import { copyFile, digestOf } from "../shared/package-files.ts";
import { runTool } from "../shared/tool.ts";
import { inTurn } from "./turns.ts";

type Options = OptionsOf<"command">;

export async function planCommand(pkg: SourcePackage, context: BuildContext, options: Options): Promise<BuildPlan> {
  const { folder, others } = compiledSourceOf(pkg);
  const output = resolveTyped(folder, options.output);
  const scanOthers = (): PackageFile[] => scanSources({ ...pkg, sources: others }, context);
  const inputs = options.inputs && {
    recipe: "command 1",
    run: options.run,
    output: relativePath(folder, output),
    env: hashVariables(options.env),
    files: await findInputs(folder, output, options.inputs, context).digest(folder),
    others: await digestOf(scanOthers(), context),
  };
  const run = async (): Promise<PackageFile[]> => {
    await runCommand(pkg, folder, options, context);
    return [...(await collect(output, pkg, context)), ...scanOthers()];
  };
  return { inputs, run: () => inTurn([folder, output], context.workspace, run) };
}

function hashVariables(env: Options["env"] = []): Record<string, string | null> {
  const values = Array.isArray(env) ? env.map((name) => [name, process.env[name]] as const) : Object.entries(env);
  return Object.fromEntries(values.map(([name, value]) => [name, value === undefined ? null : sha256(value)]));
}

function findInputs(folder: string, output: string, patterns: readonly string[], context: BuildContext): InputFiles {
  const files = new InputFiles(context);
  const wanted = patterns.filter((pattern) => !pattern.startsWith("!"));
  const unwanted = patterns.filter((pattern) => pattern.startsWith("!")).map((pattern) => pattern.slice(1));
  if (wanted.length === 0 && unwanted.length > 0) {
    throw new ShipError({
      code: "build-options",
      message: "build.inputs only leaves files out, so no edit would run the command again",
      fix: 'add what the command reads; "." is the whole source',
    });
  }
  // A pattern with a slash before its end starts from the source, and has to be restated for each input folder.
  const excludeIn = (input: string): string[] => {
    const anchored = unwanted.filter((pattern) => /\/./.test(pattern) && !pattern.startsWith("**/"));
    const places = [output, ...anchored.map((pattern) => join(folder, pattern))];
    return [
      ...unwanted.filter((pattern) => !anchored.includes(pattern)),
      ...places.filter((place) => isWithin(input, place)).map((place) => `/${relativePath(input, place)}`),
    ];
  };
  for (const pattern of wanted) {
    const location = resolveTyped(folder, pattern);
    if (files.addMatches(folder, pattern, excludeIn).length === 0 && !isFolder(location)) {
      throw inputMissing(location, "build.inputs");
    }
  }
  return files;
}

async function runCommand(pkg: SourcePackage, cwd: string, options: Options, context: BuildContext): Promise<void> {
  context.status("running its command");
  await runTool({
    command: options.run,
    cwd,
    env: {
      LAMBDA_SHIP_PACKAGE: pkg.name,
      LAMBDA_SHIP_RUNTIME: pkg.target.runtime ?? "",
      LAMBDA_SHIP_ARCHITECTURE: pkg.target.architecture,
      ...(Array.isArray(options.env) ? {} : options.env),
    },
    timeout: options.timeout,
    explain: (_output, status) => ({
      code: "build-failed",
      message: `the command ${quote(options.run)} ${typeof status === "number" ? `exited with ${status}` : `was ended by ${status}`}`,
      fix: `run it in ${show(cwd)} to find the cause`,
    }),
  }).finally(() => context.scanner.forget());
}

async function collect(output: string, pkg: SourcePackage, context: BuildContext): Promise<PackageFile[]> {
  if (!isFile(output) && !isFolder(output)) {
    throw new ShipError({
      code: "output-missing",
      message: `the command did not make ${show(output)}`,
      fix: "correct build.output, which is relative to the package's source",
    });
  }
  if (isFile(output) && /\.(zip|jar)$/i.test(output)) return openArchive(output, pkg, context);
  const files = placeInLayer(scanSources({ ...pkg, sources: [{ from: output, to: "" }] }, context), pkg.target);
  return snapshot(files, context.scratchFolder());
}

/** Files are zipped after the command's turn has ended, when another command may overwrite them. */
function snapshot(files: readonly PackageFile[], folder: string): PackageFile[] {
  return files.map((file, number) => {
    if (file.content instanceof Uint8Array) return file;
    const copy = join(folder, String(number));
    copyFile(file, copy);
    return { ...file, content: diskFile(copy, statSync(copy)) };
  });
}
