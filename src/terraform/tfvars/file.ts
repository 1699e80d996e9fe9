import { statSync } from "node:fs";
import { ShipError } from "../../system/errors.ts";
import { writeAtomically } from "../../system/files/atomic.ts";
import { displayPath } from "../../system/files/paths.ts";
import { decodeText, readIfExists } from "../../system/files/read.ts";
import { quote } from "../../system/text.ts";
import { hideFromGit } from "../../workspace/state-folder.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { formatTfvars, notOurs, parseTfvars, type Tfvars } from "./text.ts";

/** Undefined if the file is missing or damaged. */
export function readTfvars(workspace: Workspace, path = workspace.tfvarsPath()): Tfvars | undefined {
  const bytes = readIfExists(path);
  return bytes && parseTfvars(decodeText(bytes), path, workspace.terraform.dir());
}

/** Whether `path` is a tfvars file that deployments use. Fails if writing a planning file there would lose anything else. */
export function isForDeployments(workspace: Workspace, path: string): boolean {
  const tfvars = readTfvars(workspace, path);
  if (tfvars) return !tfvars.planningOnly;
  const text = decodeText(readIfExists(path) ?? Buffer.alloc(0));
  if (text.trim() === "" || /"planningOnly":\s*true/.test(text)) return false;
  throw notOurs(path);
}

/** The workspace's tfvars, if it was written for this stack and can be applied. */
export function readOwnTfvars(workspace: Workspace): Tfvars | undefined {
  return ownOnly(readTfvars(workspace), workspace);
}

export function otherStack(workspace: Workspace, { stack }: Tfvars): ShipError {
  const label = (name: string | null): string => (name === null ? "no stack" : `the stack ${quote(name)}`);
  return new ShipError({
    code: "stack-mismatch",
    message: `${displayPath(workspace.tfvarsPath())} was written for ${label(stack)}, not for ${label(workspace.stack)}`,
    fix: "give each stack its own output, or build the whole stack to replace the file",
  });
}

/** For a command that would run Terraform. */
export function requireTerraform(workspace: Workspace, what: string, fix: string): void {
  if (workspace.usesTerraform) return;
  const message = `${what} needs Terraform, but this stack's packages list their functions, so deploy sets their code`;
  throw new ShipError({ code: "usage", message, fix });
}

export function requireRootModule({ terraform, usesTerraform }: Workspace): void {
  if (!usesTerraform || statSync(terraform.dir(), { throwIfNoEntry: false })?.isDirectory()) return;
  throw new ShipError({
    code: "root-module-missing",
    message: `the root module ${quote(displayPath(terraform.dir()))} does not exist`,
    fix: "correct terraform.dir, which is relative to the config file, or create the folder",
  });
}

/**
 * Replaces the workspace's tfvars with `change(current)`, atomically and under a lock, so that two writers never
 * lose each other's entries. A file that would say the same is not touched.
 */
export async function updateTfvars(
  workspace: Workspace,
  change: (current: Tfvars | undefined) => Tfvars,
): Promise<{ tfvars: Tfvars; written: boolean }> {
  const { terraform } = workspace;
  const output = workspace.tfvarsPath();
  workspace.stopIfWarned();
  const prepare = (): { tfvars: Tfvars; text: string; written: boolean } => {
    const current = readTfvars(workspace);
    const tfvars = change(ownOnly(current, workspace));
    const text = formatTfvars(tfvars, terraform.dir());
    return { tfvars, text, written: current === undefined || text !== formatTfvars(current, terraform.dir()) };
  };
  const unlocked = prepare();
  if (!unlocked.written) return unlocked;
  if (!workspace.usesTerraform) hideFromGit(workspace);
  const { withLock } = await import("../../system/files/lock.ts");
  return withLock(output, () => {
    const update = prepare();
    if (update.written) writeAtomically(output, update.text, { durable: true });
    return update;
  });
}

export function ownOnly(tfvars: Tfvars | undefined, { stack }: Workspace): Tfvars | undefined {
  return tfvars?.stack === stack && !tfvars.planningOnly ? tfvars : undefined;
}
