import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import { findPython } from "../../starts/interpreters.ts";
import { currentEnv } from "../../system/context.ts";
import { ShipError } from "../../system/errors.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { digestOf, listAll, requireUnchanged } from "../inputs/package-files.ts";
import { installOnce } from "../tools/dependency-cache.ts";
import { runTool } from "../tools/run.ts";
import type { PythonOptions } from "./dependencies.ts";
import { platformOf } from "./platform.ts";

interface Job {
  pkg: SourcePackage;
  options: PythonOptions;
  context: BuildContext;
}

// By hash, since a zip's timestamps say nothing. Only in a layer is it checked, as a later layer may replace the source.
// A file that does not compile is a template, or for another Python.
const COMPILE = `
import json, os, py_compile, sys
root, files = json.load(open(sys.argv[1], encoding="utf-8"))
mode = py_compile.PycInvalidationMode["CHECKED_HASH" if root == "/opt/" else "UNCHECKED_HASH"]
for location, path in files:
    folder, _, name = path.rpartition("/")
    output = os.path.join(folder, "__pycache__", f"{name[:-3]}.{sys.implementation.cache_tag}.pyc")
    py_compile.compile(location, output, root + path, invalidation_mode=mode, quiet=2)
`;

/** `files` and their bytecode. That of the dependencies is cached, so an edit to one of `own` compiles only those. */
export async function withBytecode(
  files: readonly PackageFile[],
  own: ReadonlySet<PackageFile>,
  job: Job,
): Promise<PackageFile[]> {
  const { pkg, context } = job;
  const { version } = platformOf(pkg.target);
  const root = pkg.target.layer ? "/opt/" : "/var/task/";
  const sources = files.filter(({ path, kind }) => kind === "file" && path.endsWith(".py"));
  const installed = sources.filter((file) => !own.has(file));
  const wanted = { recipe: "bytecode 2", version, root, files: await digestOf(installed, context) };
  const bytecode = [
    ...listAll(
      await compile(
        sources.filter((file) => own.has(file)),
        root,
        job,
      ),
      context,
      { temporary: true },
    ),
    ...(installed.length > 0 ? (await installOnce(wanted, context, () => compile(installed, root, job))).files : []),
  ].map((file) => ({ ...file, executable: false }));
  const paths = new Set(bytecode.map(({ path }) => path));
  return [...files.filter(({ path }) => !paths.has(path)), ...bytecode];
}

/** Returns the scratch folder that it filled. */
async function compile(files: readonly PackageFile[], root: string, { pkg, options, context }: Job): Promise<string> {
  const { version } = platformOf(pkg.target);
  const python = await findPython(`python${version}`);
  if (python?.version !== version) {
    throw new ShipError({
      code: "tool-missing",
      message: `build.compile needs Python ${version}, and this machine has ${python ? `only ${python.version}` : "none"}`,
      fix: `run uv python install ${version}, or put python${version} on PATH; or remove compile, for a slower cold start`,
    });
  }
  context.status("compiling");
  const [output, inputs] = [context.scratchFolder(), context.scratchFolder()];
  const listed = files.map(({ path, content }, number) => {
    if (!(content instanceof Uint8Array)) return [content.location, path];
    writeFileSync(join(inputs, String(number)), content);
    return [join(inputs, String(number)), path];
  });
  writeFileSync(join(inputs, "files.json"), JSON.stringify([root, listed]));
  writeFileSync(join(inputs, "compile.py"), COMPILE);
  await runTool({
    command: python.path,
    args: ["-S", "-B", "-W", "ignore", join(inputs, "compile.py"), join(inputs, "files.json")],
    cwd: output,
    // Before Python 3.11 the order of a set's members in bytecode follows the seed.
    inherited: Object.fromEntries(Object.entries(currentEnv()).filter(([name]) => !name.startsWith("PYTHON"))),
    env: { PYTHONHASHSEED: "0", PYTHONUTF8: "1" },
    timeout: options.timeout,
    explain: () => ({
      code: "build-failed",
      message: `Python ${version} could not write bytecode`,
      fix: "correct what it reports",
    }),
  });
  for (const file of files) requireUnchanged(file);
  return output;
}
