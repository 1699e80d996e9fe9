import type { PackageFile } from "../../archive/package-file.ts";
import { familyOf } from "../../aws/lambda/runtimes.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext, PreparedBuild } from "../builder.ts";
import { scanCommitted } from "../ignored/sources.ts";
import { placeInLayer } from "../layer.ts";
import { reportLeftOut, requireDecidedEnvFiles, withinReach } from "../secrets/left-out.ts";

export async function prepareFiles(pkg: SourcePackage, context: BuildContext): Promise<PreparedBuild> {
  const run = async (): Promise<PackageFile[]> => placeInLayer(scanSources(pkg, context), pkg.target);
  if (familyOf(pkg.target.runtime) !== "node" || pkg.target.layer) return { inputs: {}, run };
  return {
    inputs: {},
    run,
    check: async (files) => (await import("../node/check-files.ts")).checkNodeFiles(files, pkg, context),
  };
}

/** The package's own files, as they are on disk. */
export function scanSources(pkg: SourcePackage, context: BuildContext): PackageFile[] {
  const { files, leftOut } = scanCommitted(pkg, context);
  const missed = withinReach(leftOut, pkg.target);
  reportLeftOut(missed, context);
  requireDecidedEnvFiles(missed, context);
  return files;
}
