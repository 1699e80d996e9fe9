import { type PackageFile, sizeOf } from "../archive/package-file.ts";
import { compilePatterns } from "../archive/patterns.ts";
import { UNZIPPED_LIMIT } from "../aws/lambda/limits.ts";
import { hasScriptHandler } from "../starts/handlers.ts";
import type { BuildOptions } from "../workspace/builders/options.ts";
import type { ImagePackage, SourcePackage, ZipPackage } from "../workspace/workspace.ts";
import type { BuildContext, PrepareBuild, PreparedBuild } from "./builder.ts";
import { BUILDERS } from "./registry.ts";
import { withoutSecrets } from "./secrets/screen.ts";
import { warnOfUnexpanded } from "./unexpanded.ts";

export async function prepareBuild(pkg: ZipPackage, context: BuildContext): Promise<PreparedBuild> {
  const plan =
    pkg.kind === "archive"
      ? (await import("./archive/build.ts")).prepareArchive(pkg, context)
      : await prepareSource(pkg, context);
  const run = async (): Promise<PackageFile[]> => {
    const files = markExecutables(await plan.run(), pkg);
    // A package that is too large is about to be refused, and need not be read first.
    const size = files.reduce((total, file) => total + sizeOf(file), 0);
    return size > UNZIPPED_LIMIT ? files : withoutSecrets(files, pkg, context);
  };
  return { ...plan, run };
}

/** The image's `repository@sha256:…`. */
export async function resolveImage(pkg: ImagePackage, context: BuildContext): Promise<string> {
  return (await import("./image/pin.ts")).pinImage(pkg, context);
}

async function prepareSource(pkg: SourcePackage, context: BuildContext): Promise<PreparedBuild> {
  warnOfUnexpanded(pkg, context);
  const prepare = (await BUILDERS[pkg.build.use].load()) as PrepareBuild<BuildOptions>;
  return prepare(pkg, context, pkg.build);
}

function markExecutables(files: readonly PackageFile[], pkg: ZipPackage): PackageFile[] {
  const isNamed = compilePatterns(pkg.executable);
  const started = ["bootstrap", ...(hasScriptHandler(pkg.target) ? [pkg.target.handler] : [])];
  return files.map((file) => {
    const executable = started.includes(file.path) || (isNamed(file.path) ?? file.executable);
    return file.kind === "link" || executable === file.executable ? file : { ...file, executable };
  });
}
