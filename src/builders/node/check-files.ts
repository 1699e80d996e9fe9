import type { PackageFile } from "../../archive/package-file.ts";
import { checkUnbundled } from "../../starts/node/unbundled.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { layerModulesOf } from "./layers.ts";

/** Only a builder can tell what the function's layers will hold. */
export async function checkNodeFiles(
  files: readonly PackageFile[],
  pkg: SourcePackage,
  context: BuildContext,
): Promise<void> {
  checkUnbundled(files, pkg, await layerModulesOf(pkg, context), context);
}
