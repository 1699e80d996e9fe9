import type { PackageFile } from "../archive/package-file.ts";
import { compilePatterns } from "../archive/patterns.ts";
import { ShipError } from "../system/errors.ts";
import type { ImagePackage, ZipPackage } from "../workspace/workspace.ts";
import type { BuildContext, BuildPlan } from "./builder.ts";
import { planFiles } from "./files.ts";

export async function planBuild(pkg: ZipPackage, context: BuildContext): Promise<BuildPlan> {
  if (pkg.kind === "archive") throw unsupported("archive");
  const plan = await planFiles(pkg, context);
  return { inputs: plan.inputs, run: async () => markExecutables(await plan.run(), pkg.executable) };
}

/** The image's `repository@sha256:…`. */
export async function resolveImage(_pkg: ImagePackage, _context: BuildContext): Promise<string> {
  throw unsupported("image");
}

function unsupported(key: string): ShipError {
  return new ShipError({ code: "unsupported", message: `${key} is not supported yet`, fix: "use source" });
}

function markExecutables(files: readonly PackageFile[], patterns: readonly string[]): PackageFile[] {
  const isNamed = compilePatterns(patterns);
  return files.map((file) => {
    const executable = file.path === "bootstrap" || (isNamed(file.path) ?? file.executable);
    return file.kind === "link" || executable === file.executable ? file : { ...file, executable };
  });
}
