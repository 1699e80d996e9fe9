import { createReadStream, existsSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { workingFolder } from "../../system/context.ts";
import { codeOf, ShipError } from "../../system/errors.ts";
import { displayPath, isWithin } from "../../system/files/paths.ts";
import { decodeText } from "../../system/files/read.ts";
import { withScratch } from "../../system/files/scratch.ts";
import type { Host } from "../../system/progress.ts";
import { formatBytes, quote } from "../../system/text.ts";
import type { TerraformSettings } from "../../workspace/workspace.ts";
import { TERRAFORM_FAILED, TerraformBinary } from "../binary.ts";
import { LARGEST_DOCUMENT } from "../process.ts";
import { localSourceOf } from "../terragrunt.ts";
import { type Plan, parsePlan } from "./plan.ts";
import { readRoutinePlan } from "./routine-plan.ts";

export interface SavedPlan {
  file: string;
  plan: Plan;
  /** Terraform's own account of it, with sensitive values hidden. */
  text: string;
  /** Set if `plan` was put together without `show`, and so lacks the variables. Resolves to the plan in full. */
  inFull?: (() => Promise<SavedPlan>) | undefined;
}

/** A plan holds secrets in clear, so `work` gets a path in a private folder that is deleted afterwards. */
export function withPlanFile<T>(work: (file: string) => Promise<T>): Promise<T> {
  return withScratch((newFolder) => work(join(newFolder(), "plan")));
}

export async function makePlan(
  terraform: TerraformBinary,
  file: string,
  args: readonly string[],
  { mayAbridge = false } = {},
): Promise<SavedPlan> {
  const output = await terraform.run(["plan"], ["-input=false", "-no-color", `-out=${file}`, ...args]);
  const text = output
    .replace(/^\S.*: (Refreshing state\.\.\.|Reading\.\.\.|Still reading\.\.\.|Read complete after ).*\r?\n/gm, "")
    .trim();
  const inFull = async (): Promise<SavedPlan> => ({ file, text, plan: await showPlan(terraform, file) });
  const routine = mayAbridge ? await readRoutinePlan(file, text) : undefined;
  if (routine === undefined) return inFull();
  return { file, text, plan: Object.assign(routine, { moduleCopy: await terraform.moduleCopy() }), inFull };
}

/** Reads a saved plan, or its JSON. `path` may be a pipe. */
export async function readPlanFile(given: string, settings: TerraformSettings, host: Host): Promise<Plan> {
  const terraform = new TerraformBinary(settings, host);
  const path = existsSync(given) ? given : await savedByTerragrunt(given, terraform);
  const name = quote(displayPath(given));
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats === undefined || stats.isDirectory()) {
    throw new ShipError({
      code: "plan-missing",
      message: `there is no plan file at ${name}`,
      fix: "give a path from the working directory, or none to have a plan made; --terraform names the root module",
    });
  }
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of createReadStream(path, { end: stats.size > LARGEST_DOCUMENT ? 0 : LARGEST_DOCUMENT })) {
    chunks.push(chunk);
    size += chunk.length;
  }
  if (Math.max(size, stats.size) > LARGEST_DOCUMENT) {
    throw new ShipError({
      code: "plan-too-large",
      message: `${name} is over the limit of ${formatBytes(LARGEST_DOCUMENT)}`,
      fix: "plan a part of the configuration with -target, or split the root module",
    });
  }
  const bytes = Buffer.concat(chunks);
  const isZip = bytes.toString("latin1", 0, 2) === "PK";
  const text = isZip ? "" : decodeText(bytes, path);
  // OpenTofu's encrypted plan, and the bookmark of a plan that HCP Terraform keeps, are saved plans too.
  if (isZip || /^\{\s*"(meta|remote_plan_format)"/.test(text)) return showEither(path, settings, host);
  // A plan's JSON can be checked where Terragrunt is not installed, or cannot reach its dependencies.
  const moduleCopy = await terraform.moduleCopy().catch((error: unknown) => {
    if (codeOf(error) !== "terraform-missing" && codeOf(error) !== TERRAFORM_FAILED) throw error;
    return localSourceOf(settings.dir());
  });
  return Object.assign(parsePlan(text, name), { moduleCopy });
}

/** `terragrunt plan -out=tfplan` saves the plan in its copy of the module, not where the user is. */
async function savedByTerragrunt(path: string, terraform: TerraformBinary): Promise<string> {
  const copy = await terraform.moduleCopy();
  const dir = terraform.settings.dir();
  return copy === undefined ? path : join(copy, relative(isWithin(dir, path) ? dir : workingFolder(), path));
}

async function showPlan(terraform: TerraformBinary, file: string): Promise<Plan> {
  const json = await terraform.run(["show"], ["-json", "-no-color", file]);
  return Object.assign(parsePlan(json, `the output of ${terraform.name} show`), {
    moduleCopy: await terraform.moduleCopy(),
  });
}

/** Only the program that saved a plan can read it. */
async function showEither(file: string, settings: TerraformSettings, host: Host): Promise<Plan> {
  const terraform = new TerraformBinary(settings, host);
  try {
    return await showPlan(terraform, file);
  } catch (error) {
    if (codeOf(error) !== TERRAFORM_FAILED || settings.binary() !== undefined || terraform.name !== "terraform")
      throw error;
    return showPlan(new TerraformBinary({ ...settings, binary: () => "tofu" }, host), file).catch((second: unknown) => {
      throw codeOf(second) === "interrupted" ? second : error;
    });
  }
}
