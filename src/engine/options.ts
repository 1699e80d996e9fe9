// What each method of the engine takes. The names are those of the CLI's flags, which docs/reference/commands.md explains.

import type { Shard } from "../build/shard.ts";
import type { DevUpdate } from "../deploy/dev/reports.ts";
import type { LogEvent } from "../deploy/remote/log-event.ts";
import type { ShipError } from "../system/errors.ts";
import type { IgnoredRule } from "../workspace/ignored-rules.ts";

export interface Question {
  /** "Apply this plan?" */
  question: string;
  /** What would change: a plan, a repair, or what gc would delete. */
  subject: string;
}

export type Ask = (question: Question) => boolean | Promise<boolean>;

/** A list of names, or a name with * as a wildcard. */
export type SeveralStacks = readonly string[] | `${string}*${string}`;
export type StackChoice = string | readonly string[];

/** The options of a method that also takes several stacks. */
export type ForStacks<Options, Stack> = Omit<Options, "stack"> & { stack?: Stack };

export interface CallOptions {
  /** In place of the engine's. */
  stack?: string | undefined;
  /** Aborts this call alone. */
  signal?: AbortSignal | undefined;
}

interface Selection {
  /** Names of packages, in which * is a wildcard. */
  only?: readonly string[] | undefined;
}

interface Strictness {
  /** Treat warnings as errors. */
  strict?: boolean | undefined;
}

interface Approval {
  /** Approve everything without asking. */
  yes?: boolean | undefined;
  /** In place of the engine's. */
  ask?: Ask | undefined;
}

interface LambdaIdentity {
  /** The AWS profile for Lambda's API. Default: the store's, then the environment's. */
  profile?: string | undefined;
  /** A role to assume for Lambda's API. */
  roleArn?: string | undefined;
}

interface PrefixOwner {
  /** Go on although another repository has used the store's prefix. */
  anyRepository?: boolean | undefined;
}

interface PlanRules extends Strictness {
  ignore?: readonly IgnoredRule[] | undefined;
  /** Let code come back that was rolled back, or that a later commit replaced. */
  allowOldCode?: boolean | undefined;
  /** Passed on to `terraform plan`. */
  planArguments?: readonly string[] | undefined;
}

export interface InitOptions extends CallOptions {
  /** The root modules. Default: the config's, else the working folder. */
  terraform?: readonly string[] | undefined;
  /** In place of `terraform`: the names or ARNs of functions whose code `deploy` is to set. */
  function?: readonly string[] | undefined;
  /** Also edit the Terraform files. */
  write?: boolean | undefined;
  bucket?: string | undefined;
  createBucket?: boolean | undefined;
}

export interface BuildOptions extends CallOptions, Selection, Strictness {
  /** Write nothing, and report in `tfvars` whether the file is stale. */
  check?: boolean | undefined;
  /** Store one job's share of the packages, and write no tfvars. */
  shard?: Shard | undefined;
  /** Run builders again, and supersede what they built before. */
  refresh?: boolean | undefined;
  /** Let code come back that was rolled back. */
  allowOldCode?: boolean | undefined;
}

export interface PreviewOptions extends CallOptions, Selection, Strictness {
  /** The release to compare with. Default: tfvars, else the last deployment or release. */
  against?: string | undefined;
  /** Where to write a tfvars file for planning only. With several stacks, {stack} in it stands for each one's name. */
  varFile?: string | undefined;
}

export interface InspectOptions extends CallOptions {
  /** The package. */
  name: string;
}

export interface SbomOptions extends CallOptions, Strictness {
  /** The release, or the start of its id. Default: the one in tfvars. */
  release?: string | undefined;
}

export interface TestOptions extends CallOptions, Selection {
  /** How long a handler may take to load. Default: 30 seconds. */
  timeoutMs?: number | undefined;
}

interface FunctionChoice extends LambdaIdentity {
  /** The package. */
  name: string;
  /** Where several functions use the package: one's name, ARN or Terraform address. */
  function?: string | undefined;
}

export interface DevOptions extends CallOptions, Selection, LambdaIdentity {
  /** Update the functions and resolve. Without it, the call runs until it is aborted. */
  once?: boolean | undefined;
  onUpdate?: ((update: DevUpdate) => void) | undefined;
  /** A build or an update has failed. The old code keeps running, and the watch goes on. */
  onFailure?: ((error: ShipError) => void) | undefined;
  /** Without it, no log is read. */
  onLog?: ((event: LogEvent) => void) | undefined;
}

export interface LogsOptions extends CallOptions, FunctionChoice {
  /** How far back to start. Default: 10 minutes. */
  sinceMs?: number | undefined;
  /** Pass new events to `onLog` until the call is aborted. */
  follow?: boolean | undefined;
  onLog?: ((event: LogEvent) => void) | undefined;
}

export interface InvokeOptions extends CallOptions, FunctionChoice {
  /** A version or an alias of the deployed function. */
  qualifier?: string | undefined;
  /** For a function with tenant isolation. */
  tenantId?: string | undefined;
  /** Run the built zip on this machine. */
  local?: boolean | undefined;
  /** A value to send as JSON, or the bytes of JSON. Default: {}. */
  event?: unknown;
  /** A JSON file, in place of `event`. */
  eventFile?: string | undefined;
  /** With `local`: variables to set over `testEnv`. */
  env?: Readonly<Record<string, string>> | undefined;
  /** With `local`: how long the handler may take to load, and again to answer. Default: 30 seconds. */
  timeoutMs?: number | undefined;
}

export interface CheckOptions extends CallOptions, PlanRules {
  /** A saved plan or its JSON. Without one, a plan is made. */
  plan?: string | undefined;
  /** Where to save the plan that is made: the whole one, or its first stage if a new block needs one. */
  out?: string | undefined;
  /** The root module. Default: the config's, else the working folder. */
  terraform?: string | undefined;
}

export interface GuardOptions extends CallOptions {
  /** What Terraform's external data source sent. */
  query: string;
}

export interface UpOptions extends CallOptions, Approval, PlanRules, LambdaIdentity, PrefixOwner {
  /** Deploy this release, and build nothing. */
  release?: string | undefined;
  /** Load the changed handlers before any change. Default: true. */
  test?: boolean | undefined;
}

export interface DeployOptions
  extends CallOptions,
    Approval,
    Pick<PlanRules, "ignore" | "allowOldCode">,
    LambdaIdentity,
    PrefixOwner {
  /** Names of packages, in which * is a wildcard. Default: all that list their functions. */
  names?: readonly string[] | undefined;
  /** Deploy this release, and build nothing. */
  release?: string | undefined;
  /** Load the changed handlers before any change. Default: true. */
  test?: boolean | undefined;
}

export interface ShiftOptions extends CallOptions, LambdaIdentity, Pick<PlanRules, "allowOldCode"> {
  /** Take an unfinished shift back at once. */
  abort?: boolean | undefined;
  /** Skip the steps and the gate. The smoke tests still run. */
  now?: boolean | undefined;
}

export interface VerifyOptions extends CallOptions, LambdaIdentity {}

export interface StatusOptions extends Omit<CallOptions, "stack">, LambdaIdentity {
  /** Default: all, whichever the engine has. */
  stack?: StackChoice | undefined;
}

export interface AllowOptions extends CallOptions {
  /** Names of packages, in which * is a wildcard. */
  names: readonly string[];
  /** Allow their code in this release. Default: what the sources build. */
  release?: string | undefined;
}

export interface HistoryOptions extends CallOptions, LambdaIdentity {
  /** How many releases, or entries of the log. Default: all. */
  limit?: number | undefined;
}

export interface PullOptions extends CallOptions, LambdaIdentity, PrefixOwner {
  /** The release, or the start of its id. */
  id?: string | undefined;
}

export interface RollbackOptions extends PullOptions, Selection {}

export interface RollbackApplyOptions extends RollbackOptions, Approval, PlanRules {
  /** Also plan, confirm, apply and verify. */
  apply: true;
  /** Also change what is not a function, a layer or an alias. */
  all?: boolean | undefined;
}

export interface PromoteOptions<To extends StackChoice = string>
  extends Omit<CallOptions, "stack">,
    LambdaIdentity,
    PrefixOwner {
  from: string;
  to: To;
  /** Default: the one that runs in `from`. */
  release?: string | undefined;
  /** Also promote code that was rolled back in `to`. */
  allowOldCode?: boolean | undefined;
}

export interface GcOptions extends CallOptions, PrefixOwner {
  /** True marks and deletes, and false only reports. Left out, gc asks if it has an `ask`, and else only reports. */
  yes?: boolean | undefined;
  /** In place of the engine's. */
  ask?: Ask | undefined;
  /** How many releases and deployments of each stack to keep. Default: 10. */
  keep?: number | undefined;
  /** Keep everything younger than this. Default: 30 days. */
  olderThanMs?: number | undefined;
  /** How long an artifact stays marked before it is deleted. Default: 24 hours. */
  graceMs?: number | undefined;
  /** The most that the local cache may hold. Default: 2 GB. */
  cacheBytes?: number | undefined;
  /** Ask Lambda which code is in use. Default: true. */
  liveCheck?: boolean | undefined;
  /** Also collect the images that only this store has used. */
  images?: boolean | undefined;
  /** Also collect the published versions of the stack's functions. */
  versions?: boolean | undefined;
}
