import { readdirSync } from "node:fs";
import { Project, temporaryFolder } from "../../rig/project.ts";
import { codeFrom, PROVIDER, ROLE, VARIABLE } from "../../rig/terraform.ts";

export const COMMON = `${PROVIDER}${ROLE}${VARIABLE}`;
export const HANDLER = "def handler(event, context): return 1\n";

/** A function of the package `api`, named like its resource. */
export function lambda(name, body = "", { pkg = "api", runtime = "python3.12", handler = "app.handler" } = {}) {
  return `
resource "aws_lambda_function" "${name}" {
  function_name = "${name}"
  role          = aws_iam_role.lambda.arn
  runtime       = "${runtime}"
  handler       = "${handler}"
${codeFrom(`var.lambda_artifacts["${pkg}"]`)}
  ${body}
}
`;
}

export function network(name) {
  return `
resource "aws_vpc" "${name}" { cidr_block = "10.0.0.0/16" }
resource "aws_security_group" "${name}" { vpc_id = aws_vpc.${name}.id }
resource "aws_subnet" "${name}" {
  vpc_id     = aws_vpc.${name}.id
  cidr_block = "10.0.1.0/24"
}
`;
}

export function vpcConfig(name) {
  return `vpc_config {
    subnet_ids         = [aws_subnet.${name}.id]
    security_group_ids = [aws_security_group.${name}.id]
  }`;
}

export function environment(variables) {
  return `environment {\n    variables = ${variables}\n  }`;
}

/** Takes its code as the community module does, by location alone, and has that module's kind of dynamic blocks. */
export const FUNCTION_MODULE = `
variable "name" {}
variable "role" {}
variable "package" {}
variable "timeout" { default = 3 }
variable "subnet_ids" { default = null }
variable "security_group_ids" { default = null }
variable "variables" { default = {} }

resource "aws_lambda_function" "this" {
  count             = 1
  function_name     = var.name
  role              = var.role
  runtime           = "python3.12"
  handler           = "app.handler"
  timeout           = var.timeout
  s3_bucket         = var.package.s3_bucket
  s3_key            = var.package.s3_key
  s3_object_version = var.package.s3_object_version

  dynamic "vpc_config" {
    for_each = var.subnet_ids != null && var.security_group_ids != null ? [true] : []
    content {
      subnet_ids         = var.subnet_ids
      security_group_ids = var.security_group_ids
    }
  }
  dynamic "environment" {
    for_each = length(keys(var.variables)) == 0 ? [] : [true]
    content {
      variables = var.variables
    }
  }
}
`;

/** A workspace with the package `api` in a new bucket, and a temporary folder of its own. */
export async function createProject(moto, files, config = {}) {
  const project = new Project({ "api/app.py": HANDLER, ...files }, { env: { ...moto.env, TMPDIR: temporaryFolder() } });
  const store = { bucket: await moto.createBucket(), prefix: "shop" };
  project.config = { store, packages: { api: { source: "api" } }, ...config };
  return project.configure(project.config);
}

export function planFoldersOf(project) {
  return readdirSync(project.env.TMPDIR).filter((name) => name.startsWith("lambda-ship-"));
}

/** "rule level address", sorted. */
export function summarize(findings) {
  return findings.map(({ rule, level, address }) => `${rule} ${level} ${address}`).sort();
}
