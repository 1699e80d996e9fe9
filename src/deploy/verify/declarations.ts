import { dependenceOf, isAwaited } from "../../terraform/hcl/evaluate/unknowns.ts";
import { membersOf, plain, type Value } from "../../terraform/hcl/evaluate/values.ts";
import type { Plan } from "../../terraform/plan/plan.ts";
import { type Resource, textOf } from "../../terraform/resource.ts";
import type { StateResource } from "../../terraform/state.ts";
import { PlanEvaluator } from "../check/configuration/evaluator.ts";
import { stateAsPlan } from "../check/configuration/from-state.ts";

/** The share of an alias's requests that goes to each version besides its own. */
export type Weights = Readonly<Record<string, number>>;

const CONTENT = { vpc_config: "subnet_ids", environment: "variables" };

/**
 * What the .tf files ask for. The state cannot say: a refresh writes changes made by hand into it, and it has no trace
 * of a block that an apply left out.
 */
export class Declarations {
  readonly #state: Plan;
  readonly #evaluator: PlanEvaluator;

  private constructor(state: Plan, evaluator: PlanEvaluator) {
    this.#state = state;
    this.#evaluator = evaluator;
  }

  static async load(state: readonly StateResource[], dir: string): Promise<Declarations> {
    const plan = stateAsPlan(state);
    return new Declarations(plan, await PlanEvaluator.load(plan, dir));
  }

  /** The version that an alias should point to. The state's, where the files do not say. */
  versionOf(alias: Resource): string | undefined {
    const declared = this.#read(alias, "function_version");
    return typeof declared === "string" || typeof declared === "number"
      ? String(declared)
      : textOf(alias, "function_version");
  }

  /** Undefined if Terraform leaves the routing to something else, such as CodeDeploy. */
  weightsOf(alias: Resource): Weights | undefined {
    if (this.#ignores(alias, "routing_config")) return undefined;
    const declared = this.#read(alias, "routing_config");
    if (Array.isArray(declared) && declared.length === 0) return {};
    const weights = memberOf(Array.isArray(declared) ? declared[0] : undefined, "additional_version_weights");
    if (weights instanceof Map && membersOf(weights).every((weight) => typeof plain(weight) === "number"))
      return Object.fromEntries([...weights].map(([version, weight]) => [version, plain(weight) as number]));
    const [applied] = (alias.values.routing_config ?? []) as { additional_version_weights?: Weights | null }[];
    return applied?.additional_version_weights ?? {};
  }

  /** Whether the function should have this block. "unknown" where that depends on a variable, for example. */
  hasBlock(lambda: Resource, block: keyof typeof CONTENT): boolean | "unknown" {
    const blocks = this.#read(lambda, block);
    if (blocks === undefined || (Array.isArray(blocks) && blocks.length === 0)) return false;
    const content = memberOf(Array.isArray(blocks) ? blocks[0] : undefined, CONTENT[block]);
    if (content === null) return false;
    if (!(content instanceof Map || Array.isArray(content))) return "unknown";
    const items = membersOf(content).map(plain);
    if (items.every((item) => item === null)) return false;
    return items.some((item) => typeof item !== "object" || isAwaited(dependenceOf(item))) || "unknown";
  }

  /** Whether the files give this argument a value, and do not ignore changes to it. */
  sets(resource: Resource, argument: string): boolean {
    const value = this.#read(resource, argument) ?? null;
    return value !== null && !Array.isArray(value);
  }

  /** An empty list if it is not set. Undefined if it is ignored, or if the resource's HCL is not at hand. */
  #read({ address }: Resource, argument: string): Value | undefined {
    const resource = this.#state.at(address);
    if (!resource || !this.#evaluator.blockOf(resource) || this.#ignores(resource, argument)) return undefined;
    return plain(this.#evaluator.argumentsOf(resource).get(argument) ?? []);
  }

  #ignores({ address }: Resource, argument: string): boolean {
    const resource = this.#state.at(address);
    return resource !== undefined && this.#evaluator.ignoresChanges(resource, argument);
  }
}

/** Null if the block does not set it, and undefined if the block is not known. */
function memberOf(block: Value | undefined, name: string): Value | undefined {
  return block instanceof Map ? plain(block.get(name) ?? null) : undefined;
}
