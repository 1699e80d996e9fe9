// The commands that messages suggest. Each must be right when pasted into the shell that the user is in.

import { isAbsolute } from "node:path";
import { currentEnv, workingFolder } from "../system/context.ts";
import { displayPath, isWithin, relativePath } from "../system/files/paths.ts";
import { shellWord } from "../system/text.ts";
import { findConfigFile } from "../workspace/config-file.ts";
import { unlessUnset } from "../workspace/variables.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { tfvarsArguments } from "./plan/arguments.ts";
import { defaultProgram, isTerragrunt } from "./program.ts";

/** A stack's name is enough where no config has been loaded. */
type Chosen = Pick<Workspace, "stack"> & Partial<Pick<Workspace, "configFile" | "usesTerraform">>;

/** One of our commands, for this config, stack and Terraform workspace. Without Terraform, `deploy` stands for `up`. */
export function commandLine(
  command: string,
  { stack, configFile, usesTerraform = true }: Chosen,
  terraformWorkspace: string | undefined = currentEnv().TF_WORKSPACE,
): string {
  return joinWords([
    usesTerraform && inWorkspace(terraformWorkspace),
    // npx puts lambda-ship on PATH only for that one run.
    currentEnv().npm_lifecycle_event === "npx" && "npx",
    "lambda-ship",
    usesTerraform ? command : command.replace(/^up\b/, "deploy"),
    stack !== null && `--stack ${shellWord(stack)}`,
    configFile !== undefined && !isNearest(configFile) && `--config ${shellWord(displayPath(configFile))}`,
  ]);
}

/**
 * The apply that `up` would make: the same program, folder, Terraform workspace and var-files. Writing tfvars needs
 * none of those settings' variables; if one is unset, the answer is our own command `up`, which asks for it.
 */
export function applyCommand(workspace: Workspace, up = "up"): string {
  return (workspace.usesTerraform ? terraformCommand(workspace, "apply") : undefined) ?? commandLine(up, workspace);
}

/** An apply of some resources only, with `varFile` in place of the stack's tfvars. */
export function targetedApplyCommand(
  workspace: Workspace,
  addresses: readonly string[],
  varFile: string,
): string | undefined {
  const apply = terraformCommand(workspace, "apply", varFile);
  return apply && joinWords([apply, ...addresses.map((address) => `-target=${shellWord(address)}`)]);
}

/** What shows the result of `init`: a build, then Terraform's `init` for the guard's provider, then a plan. */
export function firstPlanCommand(workspace: Workspace): string {
  if (!workspace.usesTerraform) return commandLine("deploy", workspace);
  const build = commandLine("build", workspace);
  const [init, plan] = [terraformCommand(workspace, "init"), terraformCommand(workspace, "plan")];
  return init && plan ? `${build} && ${init} && ${plan}` : build;
}

/** Undefined if a setting needs a variable that is unset. */
function terraformCommand(
  workspace: Workspace,
  command: "init" | "plan" | "apply",
  tfvars?: string,
): string | undefined {
  const { terraform } = workspace;
  const settings = unlessUnset(() => ({
    dir: terraform.dir(),
    workspace: terraform.workspace(),
    varFiles: terraform.varFiles(),
    output: workspace.tfvarsPath(),
  }));
  if (settings === undefined) return undefined;

  const binary = unlessUnset(() => terraform.binary()) ?? defaultProgram(settings.dir);
  const program = isAbsolute(binary) && isWithin(workingFolder(), binary) ? `./${displayPath(binary)}` : binary;
  const inCopy = isTerragrunt(program);
  const dir = displayPath(settings.dir);
  const own = tfvars ?? (tfvarsArguments(workspace).length > 0 ? settings.output : []);
  const varFiles = settings.varFiles.concat(own);
  return joinWords([
    inWorkspace(settings.workspace || currentEnv().TF_WORKSPACE),
    shellWord(program),
    dir !== "." && (inCopy ? "--working-dir=" : "-chdir=") + shellWord(dir),
    command,
    // Terragrunt runs Terraform in a copy of the folder, from where a relative path leads elsewhere.
    ...varFiles.map((file) => `-var-file=${shellWord(inCopy ? file : relativePath(settings.dir, file))}`),
  ]);
}

function inWorkspace(name: string | undefined): string | false {
  return name !== undefined && name !== "" && `TF_WORKSPACE=${shellWord(name)}`;
}

function isNearest(configFile: string): boolean {
  try {
    return findConfigFile(workingFolder()) === configFile;
  } catch {
    // Two configs in one folder: only --config chooses between them.
    return false;
  }
}

function joinWords(words: readonly (string | false)[]): string {
  return words.filter(Boolean).join(" ");
}
