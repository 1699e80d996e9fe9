import { resolve } from "node:path";
import type { Site } from "../store/records/deployments.ts";
import { readIfExists } from "../system/files.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** The stack, and the Terraform workspace that a plan would use. Needs no Terraform binary. */
export function siteOf({ stack, terraform }: Workspace): Site {
  const selected = (): string | undefined =>
    readIfExists(resolve(terraform.dir, process.env.TF_DATA_DIR || ".terraform", "environment"))
      ?.toString()
      .trim();
  return { stack, terraformWorkspace: terraform.workspace || process.env.TF_WORKSPACE || selected() || "default" };
}
