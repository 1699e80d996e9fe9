import { readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";
import { ShipError } from "../../system/errors.ts";
import { show } from "../../system/files/lookup.ts";
import { relativePath } from "../../system/files/paths.ts";
import type { OptionsOf } from "../../workspace/builders/options.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext, PreparedBuild } from "../builder.ts";
import { scanSources } from "../files/build.ts";
import { compiledSourceOf } from "../inputs/main-source.ts";
import { digestOf } from "../inputs/package-files.ts";
import { runTool } from "../tools/run.ts";
import { contentsOf, LIST_DEPENDENCIES, readDependencies } from "./dependencies.ts";
import { findInputs, findWrapper, variablesOf } from "./inputs.ts";
import { collect } from "./output.ts";
import { findProject, type MavenProject, movingVersions } from "./project.ts";

type Options = OptionsOf<"maven">;

export async function prepareMaven(
  pkg: SourcePackage,
  context: BuildContext,
  options: Options,
): Promise<PreparedBuild> {
  const source = compiledSourceOf(pkg);
  const project = findProject(source.folder);
  refuseAggregator(project, options);
  const files = findInputs(project, pkg, options, context);
  const others = scanSources({ ...pkg, sources: source.others }, context);
  const wrapper = findWrapper(project.root);

  let contents = async (): Promise<ContainedPackage[]> => [];
  const run = async (): Promise<PackageFile[]> => {
    context.status("running Maven");
    const copy = realpathSync.native(context.scratchFolder());
    const inCopy = files.copyTo(copy, [source.folder, project.root.folder]);
    await runMaven(project, options, inCopy(project.root.folder), wrapper && inCopy(wrapper));
    const folder = inCopy(source.folder);
    const dependencies = readDependencies(folder, copy);
    const modules = project.built.map((pom) => inCopy(pom.folder));
    const made = [
      ...(await collect({ pom: project.main, folder, modules, dependencies }, pkg, options, context)),
      ...others,
    ];
    contents = () => contentsOf(made, dependencies);
    return made;
  };

  const values = {
    recipe: "maven 1",
    args: options.args ?? [],
    output: options.output ?? null,
    env: variablesOf(project, files),
    files: await files.digest(source.folder),
    others: await digestOf(others, context),
  };
  const gaps = movingVersions(project).map((dependency) => `its dependency ${dependency} can change`);
  return { inputs: { values, gaps }, run, contents: () => contents() };
}

function refuseAggregator({ main }: MavenProject, { output }: Options): void {
  if (output !== undefined || main.modules.length === 0) return;
  throw new ShipError({
    code: "build-options",
    message: `${show(main.location)} lists modules, and has no code of its own`,
    fix: "point source at the folder of the function's module; the modules that it needs are built with it",
  });
}

function runMaven({ main, root, built }: MavenProject, options: Options, cwd: string, wrapper?: string): Promise<void> {
  const [command = "mvn", ...start] = wrapper ? wrapperIn(wrapper) : [];
  const module = relativePath(root.folder, main.folder);
  const hasTimestamp = built.some(({ lineage }) => lineage.some(({ text }) => text.includes("outputTimestamp")));
  return runTool({
    command,
    args: [
      ...start,
      ...["--batch-mode", "-DskipTests"],
      ...(hasTimestamp ? [] : ["-Dproject.build.outputTimestamp=1980-02-01T00:00:00Z"]),
      ...(module === "." ? [] : ["--projects", module, "--also-make"]),
      ...(options.args ?? []),
      "package",
      ...LIST_DEPENDENCIES,
    ],
    cwd,
    timeout: options.timeout,
    explain: () => ({
      code: "build-failed",
      message: `Maven failed to package ${show(main.folder)}`,
      fix: "correct what Maven reports; it runs on a copy without .git, so if it misses a file, name that in build.inputs",
    }),
  });
}

/** Whatever git did to the script's mode and line ends. */
function wrapperIn(folder: string): string[] {
  if (process.platform === "win32") return [join(folder, "mvnw.cmd")];
  const script = join(folder, "mvnw");
  writeFileSync(script, readFileSync(script, "utf8").replaceAll("\r\n", "\n"));
  return ["sh", script];
}
