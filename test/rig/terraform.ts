import { GetFunctionCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { expect } from "vitest";
import { run } from "./process.ts";
import { base64Sha256 } from "./zip.ts";

/** The endpoint and the dummy keys come from the environment. */
export const PROVIDER = `
provider "aws" {
  region                      = "us-east-1"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  s3_use_path_style           = true
}
`;

export const ROLE = `
resource "aws_iam_role" "lambda" {
  name_prefix = "lambda"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}
`;

export const VARIABLE = `
variable "lambda_artifacts" {
  type = map(object({
    s3_bucket         = optional(string)
    s3_key            = optional(string)
    s3_object_version = optional(string)
    source_code_hash  = optional(string)
    filename          = optional(string)
    image_uri         = optional(string)
  }))
}
`;

/** The arguments that take a function's code from `artifact`, an HCL expression. */
export function codeFrom(artifact) {
  const fields = ["s3_bucket", "s3_key", "s3_object_version", "source_code_hash", "filename"];
  return fields.map((field) => `  ${field} = ${artifact}.${field}`).join("\n");
}

/** A root module with one function, `<prefix>-<package>`, for each package. */
export function functionPerPackage(prefix) {
  return `${PROVIDER}${ROLE}${VARIABLE}
resource "aws_lambda_function" "each" {
  for_each      = var.lambda_artifacts
  function_name = "${prefix}-\${each.key}"
  role          = aws_iam_role.lambda.arn
  runtime       = "python3.12"
  handler       = "app.handler"
${codeFrom("each.value")}
}
`;
}

/** Real Terraform, or OpenTofu, in a folder of a Project. */
export class Terraform {
  constructor(project, { binary = "terraform", dir = "." } = {}) {
    this.project = project;
    this.binary = binary;
    this.dir = dir;
  }

  /** Resolves to `{ code, stdout, stderr }`. */
  run(...args) {
    return run(this.binary, args, this.project.options({ cwd: this.dir }));
  }

  exec(...args) {
    return this.project.exec(this.binary, args, { cwd: this.dir });
  }

  init() {
    return this.exec("init", "-input=false", "-no-color");
  }

  /** Saves the plan as `tfplan`, and resolves to its JSON. */
  async plan(...args) {
    await this.exec("plan", "-input=false", "-no-color", "-out=tfplan", ...args);
    return JSON.parse(await this.exec("show", "-json", "tfplan"));
  }

  /** Applies the saved plan that is named, or plans and applies in one go. */
  apply(...args) {
    return this.exec("apply", "-input=false", "-no-color", "-auto-approve", ...args);
  }

  async expectEmptyPlan(...args) {
    const { code, stdout, stderr } = await this.run("plan", "-input=false", "-no-color", "-detailed-exitcode", ...args);
    expect(code, stdout + stderr).toBe(0);
  }
}

/** Address → actions, for what a plan changes. */
export function changesOf(plan) {
  const changed = (plan.resource_changes ?? []).filter(({ change }) => change.actions[0] !== "no-op");
  return Object.fromEntries(changed.map(({ address, change }) => [address, change.actions.join("+")]));
}

export async function liveFunction(moto, FunctionName, region = "us-east-1") {
  return new LambdaClient({ ...moto.clientConfig, region }).send(new GetFunctionCommand({ FunctionName }));
}

/**
 * Requires that a function runs the artifact that a tfvars entry or a planned function names. moto ignores the
 * object version, so this also fetches that very version and hashes it.
 */
export async function expectLive(moto, functionName, entry, region = "us-east-1") {
  expect((await liveFunction(moto, functionName, region)).Configuration.CodeSha256).toBe(entry.source_code_hash);
  if (entry.s3_key) expect(base64Sha256(await moto.download(entry))).toBe(entry.source_code_hash);
}
