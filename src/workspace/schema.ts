import * as z from "zod/mini";
import { ARCHITECTURES } from "../aws/lambda/runtimes.ts";
import { RULE_IDS } from "../system/codes/deploy.ts";
import { buildSchema, packageBuildSchema } from "./builders/options.ts";
import { doc, mapping, optional, text, textList } from "./schema-parts.ts";
import { packageTraffic, stackTraffic } from "./traffic-schema.ts";

export const NAME_PATTERN = /^[A-Za-z0-9][A-Za-z0-9_-]{0,127}$/;

const name = z.string().check(z.regex(NAME_PATTERN));
const nameOrPattern = z.string().check(z.regex(/^([A-Za-z0-9]|\{[A-Za-z]\w*\})([\w-]|\{[A-Za-z]\w*\}){0,127}$/));

const region = z.string().check(z.regex(/^[a-z]+(-[a-z0-9]+)+$/));

const bucketKeys = {
  bucket: optional("A versioned S3 bucket, in the functions' region.", text),
  prefix: optional("The folder in the bucket that this project owns. Required with a bucket.", text),
  profile: optional("The AWS profile to use.", text),
  roleArn: optional("A role to assume with those credentials.", text),
  kmsKeyId: optional(
    "Encrypt uploads with this KMS key. Readers and writers then need kms:Decrypt and kms:GenerateDataKey on it.",
    text,
  ),
  encryption: optional("For a bucket whose policy demands it with each upload: AES256, aws:kms or aws:kms:dsse.", text),
  acl: optional(
    "For a bucket whose policy demands it with each upload: bucket-owner-full-control, bucket-owner-read or private. Writers then need s3:PutObjectAcl.",
    text,
  ),
  endpoint: optional("The URL of an S3-compatible service that has versioning and conditional writes.", text),
};

const store = mapping({
  ...bucketKeys,
  region: optional("The bucket's region. Default: as the AWS CLI finds it.", text),
  regions: optional(
    "A bucket for each other region that a package names. Each merges over the store's other keys.",
    z.record(region, mapping({ ...bucketKeys, bucket: doc("A versioned S3 bucket in this region.", text) })),
  ),
});

const terraform = mapping({
  dir: optional("The root module. Default: the folder of this file.", text),
  binary: optional("The program to run. Default: terragrunt in a unit, else terraform, else tofu.", text),
  varFiles: optional("Files to pass to plan with -var-file.", textList),
  workspace: optional("The Terraform workspace. Default: TF_WORKSPACE, else the selected one.", text),
});

const output = optional("The tfvars file. Default: lambda-ship.auto.tfvars.json in the root module.", text);

const dev = optional(
  "Whether the dev command may change these functions. A stack does not inherit it. Default: false.",
  z.boolean(),
);

const sourceItem = z.union([
  text,
  mapping({
    from: doc("A file or folder.", text),
    to: optional("Its path in the zip. A file keeps its name if this ends in /.", text),
  }),
  mapping({ content: doc("The text of a file.", z.string()), to: doc("Its path in the zip.", text) }),
]);

const inheritable = {
  runtime: optional("The Lambda runtime, such as python3.13.", text),
  architecture: optional("The function's CPU. Default: x86_64.", z.enum(ARCHITECTURES)),
  handler: optional("The function's handler. Its file must be in the zip.", text),
  build: optional(
    "The builder, which turns the source into the zip's files. command needs the form with options. Default: files.",
    buildSchema,
  ),
  before: optional("A command to run in the workspace, once per build, before any input is read.", text),
  allow: optional("The codes of warnings and findings to accept in this package.", textList),
  layers: optional(
    "All the function's layers: layer packages by name, and external for any other; [] is none. A package's list replaces the default one.",
    textList,
  ),
  maxSize: optional(
    "The most that the package may hold unzipped, such as 30MB. Over it, build stops and inspect exits 2.",
    z.union([z.string(), z.number()]),
  ),
  testEnv: optional(
    "Variables for test and invoke --local. A package's merge over the default ones.",
    z.record(text, z.union([z.string(), z.number(), z.boolean()])),
  ),
  test: optional("Whether up and deploy load the handler before they change anything. Default: true.", z.boolean()),
  region: optional(
    "The function's region, if it is not the store's. A list gives an entry name@region for each.",
    z.union([region, z.array(region).check(z.minLength(1))]),
  ),
  exclude: optional("Files to leave out, in gitignore syntax, relative to the source.", textList),
  executable: optional("Files to store as 0755, in gitignore syntax, by their path in the zip.", textList),
  keepLinks: optional("Symlinks to store as they are, in gitignore syntax, by their path in the zip.", textList),
  foreignBinaries: optional("Binaries for other platforms to accept, in gitignore syntax.", textList),
};

const imageBuild = mapping({
  repository: doc("The ECR repository to push to: its URL, or its name in the stack's account.", text),
  context: doc("The folder to build.", text),
  dockerfile: optional("Its path from this file's folder. Default: Dockerfile or Containerfile in the context.", text),
  args: optional("Build arguments.", z.record(text, z.union([z.string(), z.number(), z.boolean()]))),
  secrets: optional("For each secret mount's id, the variable that has its value.", z.record(text, text)),
  target: optional("The stage to build. Default: the last.", text),
});

const packageSchema = mapping({
  source: optional(
    "A file, a folder, or a list of them and of { from, to } or { content, to }.",
    z.union([...sourceItem.def.options, z.array(sourceItem).check(z.minLength(1))]),
  ),
  archive: optional("A zip or jar that was built elsewhere.", text),
  image: optional("An ECR image, by tag or digest, or how to build one.", z.union([text, imageBuild])),
  layer: optional("Put the files where the runtime looks for a layer's. Default: false.", z.boolean()),
  functions: optional(
    "The names or ARNs of the functions whose code deploy sets, without Terraform. {stack} stands for the stack's name.",
    z.array(text).check(z.minLength(1)),
  ),
  traffic: packageTraffic,
  ...inheritable,
  build: optional(
    "The builder, as in defaults. Without use, each option that it gives replaces that of defaults.build; with use, it replaces them all.",
    packageBuildSchema,
  ),
});

const stack = mapping({
  store: optional("Merged over the top-level store.", store),
  terraform: optional("Merged over the top-level terraform.", terraform),
  output,
  dev,
  from: optional(
    "Protects this stack: it takes only releases that were verified in that stack, and only through promote.",
    text,
  ),
  traffic: stackTraffic,
  regions: optional(
    "The regions of this stack: a package's list of regions is narrowed to these. Default: all.",
    z.array(region).check(z.minLength(1)),
  ),
  registry: optional("The ECR registry that this stack's images are pushed and promoted to.", text),
  packages: optional("The packages of this stack; * is a wildcard, and !name leaves one out. Default: all.", textList),
});

const ignoredRule = mapping({
  rule: doc("The rule to ignore.", z.enum(RULE_IDS)),
  address: optional("A resource or module, with all that is in it; * is a wildcard. Default: everywhere.", text),
});

const check = mapping({ ignore: optional("Findings that check and up leave out.", z.array(ignoredRule)) });

export const configSchema = mapping({
  $schema: optional("The path or URL of the JSON Schema, for editors.", z.string()),
  store: optional("Where artifacts are kept. Omit it for the local store in .lambda-ship/.", store),
  terraform: optional("How to find and run Terraform.", terraform),
  output,
  dev,
  guard: optional("Whether a plan fails after a forgotten build. Default: true.", z.boolean()),
  check: optional("How plans are checked.", check),
  defaults: optional("Settings for every package. A package's lists extend these.", mapping(inheritable)),
  packages: doc(
    "What to build, by the name it has in var.lambda_artifacts: letters, digits, _ and -, starting with a letter or digit. A package has one of source, archive and image. A name with {placeholders} gives a package for each match of its source.",
    z.record(nameOrPattern, packageSchema),
  ),
  stacks: optional(
    "Accounts, regions or root modules to deploy to, chosen with --stack.",
    z.record(name, z.nullable(stack)),
  ),
});

// These keys are dropped before the config is validated, so only editors need to know of them.
z.globalRegistry.add(configSchema, {
  patternProperties: { "^x-": { description: "Ignored: a place for YAML anchors." } },
});

export type Config = z.infer<typeof configSchema>;
export type PackageConfig = z.infer<typeof packageSchema>;
