import type { ManifestEntry } from "../../../archive/manifest/manifest.ts";
import type { Artifact, Artifacts } from "../../../store/artifact.ts";
import type { LayerImport } from "../../../store/records/contents.ts";
import type { PlanEvaluator } from "../../../terraform/configuration/evaluator.ts";
import type { Plan, PlannedResource } from "../../../terraform/plan/plan.ts";
import { CODE_ARGUMENTS } from "../../../terraform/resource.ts";
import type { Tfvars } from "../../../terraform/tfvars/text.ts";
import type { Package } from "../../../workspace/workspace.ts";
import type { Finding } from "../finding.ts";

/** What a package's sources come to. */
export interface Built {
  digest: string;
  /** Undefined if the store does not have it. */
  artifact: Artifact | undefined;
  /** `format` is there if the files were read, rather than only the store's manifest. */
  files: readonly (ManifestEntry & { format?: string })[] | undefined;
  layerImports: readonly LayerImport[];
}

/** What a config adds to a plan. */
export interface Expectations {
  stack: string | null;
  packages: ReadonlyMap<string, Package>;
  /** By package: the names and ARNs that it lists, as far as the variables that are set here tell. */
  functions: ReadonlyMap<string, readonly string[]>;
  /** The stack's own file, whatever the plan was given. */
  tfvars: Tfvars | undefined;
  /** The store's, and those of its other regions. None for the local store. */
  buckets: readonly { name: string; prefix: string; region: string }[];
  /** For each package in use: what its sources would build, or the artifact that was chosen in their place. */
  wanted: ReadonlyMap<string, Built>;
  /** One of our commands, for this stack. */
  command(name: string): string;
  /** Terraform's apply, for this stack. */
  applyCommand: string;
}

export interface RuleContext {
  plan: Plan;
  evaluator: PlanEvaluator;
  /** The root module, which paths in the plan are relative to. */
  dir: string;
  /** The value that the plan has for `var.lambda_artifacts`. */
  artifacts: Artifacts | undefined;
  /** Undefined without a config. */
  expected: Expectations | undefined;
}

export type Fault = Omit<Finding, "rule">;
export type Rule = (context: RuleContext) => Fault[];

export const MIGRATE =
  "let lambda-ship build the package before the plan (lambda-ship init --write converts archive_file blocks)";

/** Whether the apply uploads this function's or layer's code. */
export function sendsCode({ action, before, values }: PlannedResource): boolean {
  return action !== "no-op" && (action !== "update" || CODE_ARGUMENTS.some((name) => before[name] !== values[name]));
}
