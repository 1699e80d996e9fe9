import { type PackageFile, sizeOf } from "../archive/package-file.ts";
import { compilePatterns } from "../archive/patterns.ts";
import { UNZIPPED_LIMIT } from "../lambda/limits.ts";
import type { BuildOptions, OptionsOf } from "../workspace/build-options.ts";
import type { ImagePackage, SourcePackage, ZipPackage } from "../workspace/workspace.ts";
import type { BuildContext, BuildPlan } from "./builder.ts";
import { planFiles } from "./files/build.ts";
import { withoutSecrets } from "./secrets/screen.ts";
import { warnOfUnexpanded } from "./unexpanded.ts";

type Use = BuildOptions["use"];
type Planner<U extends Use> = (pkg: SourcePackage, context: BuildContext, options: OptionsOf<U>) => Promise<BuildPlan>;

/** A builder is loaded by the first package that uses it. */
const BUILDERS: { [U in Use]: () => Promise<Planner<U>> } = {
  files: async () => planFiles,
  python: async () => (await import("./python/build.ts")).planPython,
  node: async () => (await import("./node/build.ts")).planNode,
  go: async () => (await import("./go/build.ts")).planGo,
  command: async () => (await import("./command/build.ts")).planCommand,
};

export async function planBuild(pkg: ZipPackage, context: BuildContext): Promise<BuildPlan> {
  const plan =
    pkg.kind === "archive"
      ? (await import("./archive/build.ts")).planArchive(pkg, context)
      : await planSource(pkg.build.use, pkg, context);
  const run = async (): Promise<PackageFile[]> => {
    const files = markExecutables(await plan.run(), pkg.executable);
    // A package that is too large is about to be refused, and need not be read first.
    const size = files.reduce((total, file) => total + sizeOf(file), 0);
    return size > UNZIPPED_LIMIT ? files : withoutSecrets(files, pkg, context);
  };
  return { ...plan, run };
}

/** The image's `repository@sha256:…`. */
export async function resolveImage(pkg: ImagePackage, context: BuildContext): Promise<string> {
  return (await import("./image.ts")).pinImage(pkg, context);
}

async function planSource<U extends Use>(use: U, pkg: SourcePackage, context: BuildContext): Promise<BuildPlan> {
  warnOfUnexpanded(pkg, context);
  const plan: Planner<U> = await BUILDERS[use]();
  return plan(pkg, context, pkg.build as OptionsOf<U>);
}

function markExecutables(files: readonly PackageFile[], patterns: readonly string[]): PackageFile[] {
  const isNamed = compilePatterns(patterns);
  return files.map((file) => {
    const executable = file.path === "bootstrap" || (isNamed(file.path) ?? file.executable);
    return file.kind === "link" || executable === file.executable ? file : { ...file, executable };
  });
}
