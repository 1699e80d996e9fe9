import { existsSync } from "node:fs";
import { openStore } from "../store/open.ts";
import { listReleaseIds } from "../store/records/releases.ts";
import { codeOf, ShipError } from "../system/errors.ts";
import { isTerragruntUnit } from "../system/files/terragrunt-unit.ts";
import type { Host } from "../system/progress.ts";
import { listSome } from "../system/text.ts";
import { terraformFilesIn } from "../terraform/files.ts";
import { leastRisky } from "../workspace/least-risky.ts";
import { unlessUnset } from "../workspace/variables.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** Where the config's top level only holds what its stacks share, leaving out `--stack` is a slip. */
export async function requireDeployable(workspace: Workspace, host: Host): Promise<void> {
  const { stack, stackNames, config, root } = workspace;
  if (stack !== null || stackNames.length === 0) return;
  // A function's name with {stack} asks for one.
  for (const { name } of workspace.usesTerraform ? [] : workspace.packages)
    unlessUnset(() => workspace.functionsOf(name));
  const hasRootModule =
    config.terraform?.dir !== undefined ||
    // A stack without a folder of its own has the top level's.
    Object.values(config.stacks ?? {}).some((one) => one?.terraform?.dir === undefined) ||
    terraformFilesIn(root).length > 0 ||
    isTerragruntUnit(root);
  if (hasRootModule || config.output !== undefined || existsSync(workspace.tfvarsPath())) return;
  if (await hasReleases(workspace, host)) return;
  throw new ShipError({
    code: "stack-needed",
    message: `choose a stack: ${listSome(stackNames, 20)}`,
    detail: "Each root module of this project belongs to a stack.",
    fix: `add --stack ${leastRisky(stackNames)}, or set LAMBDA_SHIP_STACK`,
  });
}

/** False too if the store's settings are left for the stacks to complete. */
export async function hasReleases(workspace: Workspace, host: Host): Promise<boolean> {
  try {
    return (await listReleaseIds(await openStore(workspace.storeSettings(), host), workspace.stack)).length > 0;
  } catch (error) {
    if (codeOf(error) === "config-invalid" || codeOf(error) === "variable-unset") return false;
    throw error;
  }
}
