import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { workingFolder } from "../../system/context.ts";
import { ShipError } from "../../system/errors.ts";
import { isFolder } from "../../system/files/lookup.ts";
import { displayPath, fromWorkingFolder } from "../../system/files/paths.ts";
import { isTerragruntUnit } from "../../system/files/terragrunt-unit.ts";
import { type Host, step } from "../../system/progress.ts";
import { quote } from "../../system/text.ts";
import { TerraformBinary } from "../../terraform/binary.ts";
import { terraformFilesIn } from "../../terraform/files.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { readPlanArguments, tfvarsArguments } from "../../terraform/plan/arguments.ts";
import type { Plan } from "../../terraform/plan/plan.ts";
import { makePlan, readPlanFile, withPlanFile } from "../../terraform/plan/plan-files.ts";
import type { TerraformSettings, Workspace } from "../../workspace/workspace.ts";
import { noteRetiredRuntimes } from "./retired-runtimes.ts";
import { ignoredRules, type Review, type RuleOptions, reviewPlan } from "./review.ts";

export interface CheckOptions extends RuleOptions {
  /** The absolute path of a saved plan or its JSON. Without one, a plan is made. */
  plan: string | undefined;
  planArguments?: readonly string[] | undefined;
  /** The root module, in place of the config's. */
  terraform?: string | undefined;
}

/** Works without a workspace too, with the rules that need none. */
export async function check(workspace: Workspace | undefined, options: CheckOptions, host: Host): Promise<Review> {
  const settings = terraformSettings(workspace, options);
  const { plan: path, planArguments = [] } = options;
  const plan = await (path === undefined
    ? step(host, "Plan", [], () => planAfresh(workspace, settings, planArguments, host))
    : step(host, "Read plan", [], () => readPlanFile(path, settings, host)));
  noteRetiredRuntimes(plan, host);
  const ignore = ignoredRules(workspace, options);
  return reviewPlan(
    plan,
    { workspace, dir: settings.dir(), ignore, trustsTfvars: false, allowOldCode: options.allowOldCode === true },
    host,
  );
}

function terraformSettings(workspace: Workspace | undefined, { terraform, plan }: CheckOptions): TerraformSettings {
  const configured = workspace?.terraform;
  const besidePlan = plan !== undefined && !holdsTerraform(workingFolder()) && holdsTerraform(dirname(plan));
  const dir = fromWorkingFolder(terraform ?? configured?.dir() ?? (besidePlan ? dirname(plan) : "."));
  if (!isFolder(dir) || (plan === undefined && !holdsTerraform(dir))) {
    throw new ShipError({
      code: "root-module-missing",
      message: `there are no Terraform files in ${quote(displayPath(dir))}`,
      fix: "name the root module with --terraform, or with terraform.dir in the config",
    });
  }
  return { binary: () => undefined, varFiles: () => [], workspace: () => undefined, ...configured, dir: () => dir };
}

function holdsTerraform(dir: string): boolean {
  return terraformFilesIn(dir).length > 0 || isTerragruntUnit(dir);
}

async function planAfresh(
  workspace: Workspace | undefined,
  settings: TerraformSettings,
  typed: readonly string[],
  host: Host,
): Promise<Plan> {
  const args = readPlanArguments(typed);
  const tfvars = workspace?.usesTerraform && existsSync(workspace.tfvarsPath()) ? tfvarsArguments(workspace) : [];
  try {
    return (await withPlanFile((file) => makePlan(new TerraformBinary(settings, host), file, [...tfvars, ...args])))
      .plan;
  } catch (error) {
    const lacksTfvars =
      error instanceof ShipError && /variable\s+"lambda_artifacts"\s+is\s+not\s+set/.test(error.detail ?? "");
    if (!workspace || !lacksTfvars) throw error;
    throw new ShipError({
      code: "tfvars-missing",
      message: `Terraform cannot plan without ${displayPath(workspace.tfvarsPath())}`,
      fix: `run ${commandLine("build", workspace)} first`,
    });
  }
}
