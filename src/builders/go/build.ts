import { realpathSync } from "node:fs";
import { basename, dirname, join, posix, relative, resolve } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import { ShipError } from "../../system/errors.ts";
import { inputMissing, isFile, isFolder, show } from "../../system/files/lookup.ts";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import { quote } from "../../system/text.ts";
import type { OptionsOf } from "../../workspace/builders/options.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext, Pinned, PreparedBuild } from "../builder.ts";
import { scanSources } from "../files/build.ts";
import { requireCommitted } from "../ignored/used.ts";
import { compiledSourceOf } from "../inputs/main-source.ts";
import { digestOf, listAll } from "../inputs/package-files.ts";
import { runTool } from "../tools/run.ts";
import { goVariables, pinnedToolchain, refuseIgnoredFlags } from "./environment.ts";
import { GoFiles } from "./files.ts";
import { addGoInputs } from "./inputs.ts";
import { pinningOf, withPinnedGo } from "./toolchain.ts";

export async function prepareGo(
  pkg: SourcePackage,
  context: BuildContext,
  options: OptionsOf<"go">,
): Promise<PreparedBuild> {
  const source = compiledSourceOf(pkg);
  const entry = options.entry ? resolveTyped(source.folder, options.entry) : (source.file ?? source.folder);
  if (!isFile(entry) && !isFolder(entry)) throw inputMissing(entry, "build.entry");
  const main = isFile(entry) ? dirname(entry) : entry;
  const path = pathInZip(options.output ?? "bootstrap");
  const files = new GoFiles(source.folder, pkg.exclude, context);
  const workFile = addGoInputs(main, files);
  // The sums only confirm what is downloaded.
  requireCommitted(
    [...files.locations()].filter((location) => !location.endsWith(".sum")),
    pkg,
    context,
  );
  refuseIgnoredFlags(options.tags ?? [], context);
  const others = scanSources({ ...pkg, sources: source.others }, context);
  const flags = [
    "-buildmode=exe",
    "-trimpath",
    "-buildvcs=false",
    `-ldflags=-s -w -buildid= ${options.ldflags ?? ""}`,
    `-tags=${["lambda.norpc", ...(options.tags ?? [])].join(",")}`,
  ];

  let contents: PreparedBuild["contents"];
  let built: PackageFile;
  const compile = async (toolchain: string | undefined): Promise<PackageFile> => {
    context.status("compiling");
    const copy = realpathSync.native(context.scratchFolder());
    const inCopy = files.copyTo(copy, main);
    const output = context.scratchFolder();
    const go = (verb: string, args: string[], onOutput?: (text: string) => void): Promise<void> =>
      runTool({
        command: "go",
        args: [verb, ...flags, ...args, entry === main ? "." : `./${basename(entry)}`],
        cwd: inCopy(main),
        env: {
          ...goVariables(pkg.target.architecture, workFile && inCopy(workFile), context.scratchFolder()),
          ...(toolchain && { GOTOOLCHAIN: toolchain }),
        },
        timeout: options.timeout,
        onOutput,
        explain: () => ({
          code: "build-failed",
          message: `go ${verb} failed in ${show(main)}`,
          fix: "correct what the compiler reports; if the main package is in another folder, name it in build.entry",
        }),
      });
    await go("build", ["-o", join(output, "binary")]);
    const binary = { ...(listAll(output, context, { temporary: true })[0] as PackageFile), path, executable: true };
    contents = async () => {
      const { contentsOfProgram, LIST_FORMAT } = await import("./contents.ts");
      let listed = "";
      await go("list", ["-deps", "-f", LIST_FORMAT], (text) => {
        listed = text;
      });
      return contentsOfProgram(binary, listed, (folder) =>
        isWithin(copy, folder) ? resolve(main, relative(inCopy(main), folder)) : folder,
      );
    };
    return binary;
  };
  const run = async (pinned?: Pinned): Promise<PackageFile[]> => {
    built = await withPinnedGo(pinned, compile);
    return [built, ...others];
  };

  const values = {
    recipe: "go 2",
    toolchain: pinnedToolchain(),
    entry: relativePath(source.folder, entry),
    flags,
    path,
    files: await files.digest(),
    others: await digestOf(others, context),
  };
  const pinning = values.toolchain === undefined ? pinningOf(main, () => built) : undefined;
  return { inputs: { values }, pinning, run, contents: async () => contents?.() ?? [] };
}

function pathInZip(output: string): string {
  const path = posix.normalize(output.replaceAll("\\", "/"));
  if (!/^(\/|\.\.?(\/|$))|\/$/.test(path)) return path;
  throw new ShipError({
    code: "build-options",
    message: `build.output ${quote(output)} is not the path of a file inside the zip`,
    fix: 'use a relative path without "..", such as extensions/agent',
  });
}
