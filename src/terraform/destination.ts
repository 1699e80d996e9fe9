import { join } from "node:path";
import type { Destination } from "../store/records/deployments.ts";
import { currentEnv } from "../system/context.ts";
import { readIfExists } from "../system/files/read.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { dataFolderOf } from "./files.ts";
import { cachedModulesOf } from "./terragrunt.ts";

/** The stack, and the Terraform workspace that a plan would use. Needs no Terraform binary. */
export function destinationOf(workspace: Workspace): Destination {
  const chosen = workspace.usesTerraform ? chosenTerraformWorkspace(workspace) : undefined;
  return { stack: workspace.stack, terraformWorkspace: chosen ?? "default" };
}

/** Undefined if nothing chooses one, as before `terraform init` has read a `cloud` block. */
export function chosenTerraformWorkspace({ terraform }: Workspace): string | undefined {
  const selected = (): string | undefined =>
    [...cachedModulesOf(terraform.dir()), terraform.dir()]
      .map((dir) => readIfExists(join(dataFolderOf(dir), "environment")))
      .find(Boolean)
      ?.toString()
      .trim();
  return terraform.workspace() || currentEnv().TF_WORKSPACE || selected() || undefined;
}
