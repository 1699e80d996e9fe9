import type { Source } from "../archive/scan/scanner.ts";
import type { AwsAccess } from "../aws/access.ts";
import type { Target } from "../aws/lambda/runtimes.ts";
import type { BuildOptions } from "./builders/options.ts";
import type { IgnoredRule } from "./ignored-rules.ts";
import type { Config } from "./schema.ts";

/**
 * A validated config, with one stack chosen. Paths are absolute. A value that may hold `${VAR}` is behind a method,
 * which throws if the variable is not set. So a command needs only the variables that it uses.
 */
export interface Workspace {
  root: string;
  /** Undefined for a config that was passed as an object. */
  configFile: string | undefined;
  /** As it was written, with each pattern replaced by its packages. No variable in it is expanded. */
  config: Config;
  /** `.lambda-ship/` */
  stateDir: string;
  stack: string | null;
  /** Whether `dev` may change the stack's functions. */
  allowsDev: boolean;
  storeSettings(): StoreSettings;
  /** The stack's buckets under `store.regions`, as far as the variables that are set here tell. */
  regionalBuckets(): { region: string; bucket: string | undefined; prefix: string | undefined }[];
  /** The host of the stack's ECR registry, if the config names one. */
  registry(): string | undefined;
  /** False for a stack that only `deploy` changes. It has no root module, state or tfvars. */
  usesTerraform: boolean;
  /** The names and ARNs in a package's `functions`. */
  functionsOf(name: string): readonly string[];
  terraform: TerraformSettings;
  ignoredRules: readonly IgnoredRule[];
  /** Without Terraform, a private file that remembers what was last built or chosen here. */
  tfvarsPath(): string;
  /** The stack's packages, sorted by name. */
  packages: readonly Package[];
  /** The names of all stacks in the config. */
  stackNames: readonly string[];
  /** The config and every stack's tfvars: files that no package should hold. */
  ownFiles(): string[];
  /** Every stack's `terraform.varFiles`, which no package should hold either. */
  varFiles(): string[];
  /** Under `--strict`, fails if there has been a warning. Call before writing what a deployment would use. */
  stopIfWarned(): void;
  /** Spares the next command the parsing of the config. Only for a command that writes. */
  keepConfig?: (() => void) | undefined;
  /** The same config with another stack chosen. */
  withStack(stack: string | null): Workspace;
}

export type StoreSettings = LocalStoreSettings | S3StoreSettings;

interface Placed {
  /** Whether it is a `dev: true` stack's. */
  isDev?: boolean | undefined;
  /** The `region` of each package that has one. */
  packageRegions?: Readonly<Record<string, string | readonly string[]>> | undefined;
}

export interface LocalStoreSettings extends Placed {
  kind: "local";
  folder: string;
}

export interface S3StoreSettings extends BucketSettings, Placed {
  kind: "s3";
  /** The buckets for zips in other regions. */
  regions?: readonly (BucketSettings & { region: string })[] | undefined;
}

export interface BucketSettings extends AwsAccess {
  bucket: string;
  prefix: string;
  /** Whose store it is, for messages. */
  stack?: string | undefined;
  kmsKeyId: string | undefined;
  encryption?: "AES256" | "aws:kms" | "aws:kms:dsse" | undefined;
  acl?: "bucket-owner-full-control" | "bucket-owner-read" | "private" | undefined;
}

export interface TerraformSettings {
  dir(): string;
  /** A name to look up on PATH, or an absolute path. */
  binary(): string | undefined;
  varFiles(): readonly string[];
  workspace(): string | undefined;
}

export type Package = SourcePackage | ArchivePackage | ImagePackage;
export type ZipPackage = SourcePackage | ArchivePackage;

export interface Layers {
  /** The names of layer packages. */
  packages: readonly string[];
  /** Whether it also has a layer that is not built here. */
  hasExternal: boolean;
}

interface PackageBase {
  name: string;
  target: Target;
  /** Codes of findings that are harmless here. */
  allow: readonly string[];
  /** A shell line that runs in the workspace, once per build, before any input is read. */
  before: string | undefined;
  /** All the function's layers. Undefined if the config does not say. */
  layers: Layers | undefined;
  /** The variables for running it on this machine. */
  testEnv(): Record<string, string>;
}

interface ZipPackageBase extends PackageBase {
  /** Undefined for the store's own. A list gives tfvars an entry for each. */
  region: string | readonly string[] | undefined;
  exclude: readonly string[];
  executable: readonly string[];
  keepLinks: readonly string[];
  foreignBinaries: readonly string[];
  /** Unzipped bytes. */
  maxSize: number | undefined;
}

export interface SourcePackage extends ZipPackageBase {
  kind: "source";
  sources: readonly Source[];
  build: BuildOptions;
}

export interface ArchivePackage extends ZipPackageBase {
  kind: "archive";
  archive: string;
}

export interface ImagePackage extends PackageBase {
  kind: "image";
  /** The image to pin; or, with a recipe, the repository to push to. */
  image(): string;
  /** Undefined for an image that is built elsewhere. */
  recipe: ImageRecipe | undefined;
}

export interface ImageRecipe {
  context: string;
  /** Undefined for the usual file in the context. */
  dockerfile: string | undefined;
  args(): Record<string, string>;
  /** For each secret mount's id, the name of its variable. */
  secrets: Readonly<Record<string, string>>;
  /** The stage to build. */
  stage: string | undefined;
}
