import type { PackageFile } from "../archive/package-file.ts";
import { listSome, quote } from "../system/text.ts";
import type { SourcePackage } from "../workspace/workspace.ts";
import type { BuildContext, BuildPlan } from "./builder.ts";
import { placeInLayer } from "./layer.ts";

export async function planFiles(pkg: SourcePackage, context: BuildContext): Promise<BuildPlan> {
  return { run: async () => placeInLayer(scanSources(pkg, context), pkg.target) };
}

/** The package's own files, as they are on disk. */
export function scanSources({ sources, exclude, keepLinks }: SourcePackage, context: BuildContext): PackageFile[] {
  const { files, leftOutEnv } = context.scanner.scan(sources, { exclude, keepLinks });
  if (leftOutEnv.length > 0) {
    context.warn(
      "env-left-out",
      `left out ${listSome(leftOutEnv.map(quote))}; if the handler loads it, add "!.env" to exclude, or add ".env*" to confirm`,
    );
  }
  return files;
}
