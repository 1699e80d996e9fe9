import { LATEST } from "../../aws/lambda/arn.ts";
import type { Weights } from "../../aws/lambda/replies.ts";
import { dependenceOf, isAwaited } from "../hcl/evaluate/unknowns.ts";
import { membersOf, plain, symbolOf, Unknown, type Value } from "../hcl/evaluate/values.ts";
import type { Plan } from "../plan/plan.ts";
import { FUNCTION, type Resource, textOf } from "../resource.ts";
import type { StateResource } from "../state.ts";
import { PlanEvaluator } from "./evaluator.ts";
import { stateAsPlan } from "./from-state.ts";
import { loadConfiguration } from "./sources.ts";

/** No function has this version, so an expression that gives it has taken it from the function. */
const NEXT_VERSION = "918273645";

const CONTENT = { vpc_config: "subnet_ids", environment: "variables" };

/**
 * What the .tf files ask for. The state cannot say: a refresh writes changes made by hand into it, and it has no trace
 * of a block that an apply left out.
 */
export class Declarations {
  readonly #state: Plan;
  readonly #evaluator: PlanEvaluator;

  /** Evaluates as if each function had published another version. */
  readonly #afterPublishing: PlanEvaluator;

  private constructor(state: Plan, evaluator: PlanEvaluator, afterPublishing: PlanEvaluator) {
    this.#state = state;
    this.#evaluator = evaluator;
    this.#afterPublishing = afterPublishing;
  }

  static async load(state: readonly StateResource[], dir: string): Promise<Declarations> {
    const plan = stateAsPlan(state);
    const root = await loadConfiguration(plan, dir);
    const published = stateAsPlan(state.map(withNextVersion));
    return new Declarations(plan, new PlanEvaluator(plan, root), new PlanEvaluator(published, root));
  }

  /**
   * Whether Terraform points `argument` at each new version of the function. Where the files cannot tell, as with a
   * root module's variable, that is taken to be so if it `names` the newest version now.
   */
  follows(pointer: Resource, lambda: Resource, names: string | undefined, argument = "function_version"): boolean {
    const resource = this.#state.at(pointer.address);
    if (resource && this.ignores(pointer, argument)) return false;
    const value = resource && this.#afterPublishing.argumentsOf(resource).get(argument);
    const text = value === undefined || plain(value) instanceof Unknown ? undefined : symbolOf(value);
    // One resource may name the newest version of one function, and an older one of another.
    if (text === NEXT_VERSION || text?.includes(`${textOf(lambda, "arn")}:${NEXT_VERSION}`)) return true;
    const isUndecided = text === undefined || text.includes("<");
    return isUndecided && names !== LATEST && names === textOf(lambda, "version");
  }

  /** Undefined if Terraform leaves the routing to something else, such as CodeDeploy. */
  weightsOf(alias: Resource): Weights | undefined {
    if (this.ignores(alias, "routing_config")) return undefined;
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
    if (!resource || !this.#evaluator.blockOf(resource) || this.ignores(resource, argument)) return undefined;
    return plain(this.#evaluator.argumentsOf(resource).get(argument) ?? []);
  }

  /** Whether its block was found in files that we can read. */
  isAtHand({ address }: Resource): boolean {
    const resource = this.#state.at(address);
    return resource !== undefined && this.#evaluator.blockOf(resource) !== undefined;
  }

  /** Whether `ignore_changes` covers the argument. */
  ignores({ address }: Resource, argument: string): boolean {
    const resource = this.#state.at(address);
    return resource !== undefined && this.#evaluator.ignoresChanges(resource, argument);
  }
}

/** Null if the block does not set it, and undefined if the block is not known. */
function memberOf(block: Value | undefined, name: string): Value | undefined {
  return block instanceof Map ? plain(block.get(name) ?? null) : undefined;
}

function withNextVersion(resource: StateResource): StateResource {
  if (resource.type !== FUNCTION) return resource;
  const arn = `${textOf(resource, "arn")}:${NEXT_VERSION}`;
  const named = { version: NEXT_VERSION, qualified_arn: arn, qualified_invoke_arn: `${arn}/invocations` };
  return { ...resource, values: { ...resource.values, ...named } };
}
