import { bind, type Environment, evaluate } from "../hcl/evaluate/evaluate.ts";
import { select } from "../hcl/evaluate/members.ts";
import { fromJson, Lazy, Lookup, plain, type Value } from "../hcl/evaluate/values.ts";
import { variableValue } from "../hcl/evaluate/variables.ts";
import type { HclAttribute, HclBody } from "../hcl/syntax/parse.ts";
import { addressIn, type InstanceKey, moduleSteps, referenceTo } from "../plan/address.ts";
import type { Plan, PlannedResource } from "../plan/plan.ts";
import { evaluateBody } from "./body.ts";
import { attributesOf, PLAN_FUNCTIONS, unreadable, unrecorded } from "./planned-values.ts";
import { loadConfiguration, type ModuleSource, type SourceBlock } from "./sources.ts";

const META_ARGUMENTS = ["count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection"];

/**
 * Follows the values of a plan through its configuration. A plan says which attributes are unknown, but not why,
 * and says nothing of a block that the provider dropped.
 */
export class PlanEvaluator {
  readonly #plan: Plan;
  readonly #root: ModuleSource;
  readonly #values = new Map<string, Value>();
  /** The module instances that hold a resource, by the address of their call. */
  readonly #calls = new Map<string, Map<InstanceKey, string>>();

  constructor(plan: Plan, root: ModuleSource) {
    this.#plan = plan;
    this.#root = root;
    for (const module of new Set(plan.resources.map((resource) => resource.module))) {
      let parent = "";
      for (const { name, key, address } of moduleSteps(module)) {
        const call = addressIn(parent, `module.${name}`);
        this.#calls.set(call, (this.#calls.get(call) ?? new Map()).set(key, address));
        parent = address;
      }
    }
  }

  static async load(plan: Plan, rootDir: string): Promise<PlanEvaluator> {
    return new PlanEvaluator(plan, await loadConfiguration(plan, rootDir));
  }

  blockOf(resource: PlannedResource): SourceBlock | undefined {
    return this.#sourceOf(resource.module)?.blocks.get(referenceTo(resource));
  }

  /** What the configuration sets for this instance, as `evaluateBody` gives it. */
  argumentsOf(resource: PlannedResource): Map<string, Value> {
    const block = this.blockOf(resource);
    if (block === undefined) return new Map();
    const body = evaluateBody(block, this.#within(resource.module, referenceTo(resource), resource.key));
    return new Map([...body].filter(([name]) => !META_ARGUMENTS.includes(name)));
  }

  /** Whether `ignore_changes` covers the whole of an argument. */
  ignoresChanges(resource: PlannedResource, argument: string): boolean {
    const lifecycle = this.blockOf(resource)?.blocks.find(({ type }) => type === "lifecycle");
    const ignored = lifecycle?.attributes.get("ignore_changes")?.value;
    const paths = ignored?.descendantsOfType("expression").map(({ text }) => text.replaceAll('"', "")) ?? [];
    return ignored?.text === "all" || paths.includes(argument);
  }

  #sourceOf(module: string): ModuleSource | undefined {
    return moduleSteps(module).reduce<ModuleSource | undefined>(
      (from, { name }) => from?.children.get(name),
      this.#root,
    );
  }

  /** Computes a module's named value once. One that needs itself, or is in no file that we read, is unreadable. */
  #once(module: string, name: string, compute: () => Value | undefined): Value {
    const address = addressIn(module, name);
    if (!this.#values.has(address)) {
      this.#values.set(address, unreadable(address));
      const value = compute();
      if (value !== undefined) this.#values.set(address, value);
    }
    return this.#values.get(address) as Value;
  }

  #evaluateOnce(module: string, name: string, attribute: HclAttribute | undefined): Value {
    return this.#once(module, name, () => attribute && evaluate(attribute.value, this.#environment(module)));
  }

  #environment(module: string): Environment {
    return { lookUp: (name) => this.#lookUp(module, name), functions: PLAN_FUNCTIONS };
  }

  /** The environment of one instance of the block that `module` calls `reference`. */
  #within(module: string, reference: string, key: InstanceKey): Environment {
    if (key === undefined) return this.#environment(module);
    const value = new Lazy(() => {
      const forEach = this.#sourceOf(module)?.blocks.get(reference)?.attributes.get("for_each");
      const all = this.#evaluateOnce(module, `${reference}.for_each`, forEach);
      return Array.isArray(plain(all)) ? key : select(all, key);
    });
    const each = new Map<string, Value>().set("key", key).set("value", value);
    return bind(this.#environment(module), { each, count: new Map([["index", key]]) });
  }

  #lookUp(module: string, name: string): Value {
    const source = this.#sourceOf(module);
    if (source === undefined) return unreadable(module);
    const named = (compute: (own: string) => Value | undefined): Lookup =>
      new Lookup((own) => this.#once(module, `${name}.${own}`, () => compute(own)));
    switch (name) {
      case "path":
      case "terraform":
      case "tofu":
        return unrecorded(addressIn(module, name));
      case "var":
        return named((own) => variableValue(source.blocks.get(`variable.${own}`), this.#given(module, own)));
      case "local":
        return new Lookup((own) => this.#evaluateOnce(module, `local.${own}`, source.locals.get(own)));
      case "module":
        return named((own) => this.#moduleCall(module, source, own));
      case "data":
        return new Lookup((type) => this.#lookUp(module, `data.${type}`));
      default:
        return named((own) => this.#resource(module, source, `${name}.${own}`));
    }
  }

  /** Undefined if the module's call does not set the variable. */
  #given(module: string, name: string): Value | undefined {
    const steps = moduleSteps(module);
    const step = steps.at(-1);
    if (step === undefined) {
      const given = this.#plan.json.variables?.[name];
      // A plan does not keep an ephemeral variable.
      return given === undefined ? unrecorded(`var.${name}`) : fromJson(given.value);
    }
    const [parent, call] = [steps.at(-2)?.address ?? "", `module.${step.name}`];
    const argument = this.#sourceOf(parent)?.blocks.get(call)?.attributes.get(name);
    return argument && evaluate(argument.value, this.#within(parent, call, step.key));
  }

  #moduleCall(module: string, source: ModuleSource, name: string): Value | undefined {
    const call = addressIn(module, `module.${name}`);
    const block = source.blocks.get(`module.${name}`);
    const inner = [...(source.children.get(name)?.blocks ?? [])];
    const outputs = inner.filter(([key]) => key.startsWith("output."));
    const outputsAt = (address: string): Value =>
      new Map(
        outputs.map(([key, { attributes }]) => [
          key.slice("output.".length),
          new Lazy(() => this.#evaluateOnce(address, key, attributes.get("value"))),
        ]),
      );
    const instances = [...(this.#calls.get(call) ?? (isRepeated(block) ? [] : [[undefined, call] as const]))];
    // A repeated module that holds no resource leaves no trace of its instances in the plan.
    const holdsResource = inner.some(([key]) => /^(data\.|\w+_\w+\.)/.test(key));
    if (inner.length === 0 || (instances.length === 0 && !holdsResource)) return undefined;
    return collect(
      block,
      instances.map(([key, address]) => [key, outputsAt(address)]),
    );
  }

  #resource(module: string, source: ModuleSource, reference: string): Value | undefined {
    const block = source.blocks.get(reference);
    const instances = this.#plan.instancesOf(module, reference);
    if (instances.length === 0 && !isRepeated(block)) return undefined;
    return collect(
      block,
      instances.map((instance) => [instance.key, attributesOf(instance)]),
    );
  }
}

function isRepeated(block: HclBody | undefined): boolean {
  return block !== undefined && (block.attributes.has("count") || block.attributes.has("for_each"));
}

/** One object, a list for `count`, or a map for `for_each`. */
function collect(block: HclBody | undefined, instances: [InstanceKey, Value][]): Value {
  if (instances[0] === undefined) return block?.attributes.has("for_each") ? new Map() : [];
  const [key, value] = instances[0];
  if (key === undefined) return value;
  if (typeof key === "string") return new Map(instances as [string, Value][]);
  return instances.toSorted(([a], [b]) => Number(a) - Number(b)).map(([, instance]) => instance);
}
