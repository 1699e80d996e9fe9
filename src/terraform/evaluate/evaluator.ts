import { readExpression } from "../hcl/expression.ts";
import type { HclBody } from "../hcl/parse.ts";
import { addressIn, type InstanceKey, type ModuleStep, moduleSteps, referenceTo } from "../plan/address.ts";
import type { Plan, PlannedResource } from "../plan/plan.ts";
import { evaluate, extendScope, type Scope } from "./after-plan/evaluate.ts";
import {
  Hidden,
  lazyMapping,
  type Mapping,
  member,
  UNCOMPUTED,
  UNREADABLE,
  type Value,
  withUnknowns,
} from "./after-plan/values.ts";
import { withTypeDefaults } from "./after-plan/variable-type.ts";
import { evaluateBody } from "./body.ts";
import { loadModules, type ModuleSource, type SourceBlock } from "./modules.ts";

const META_ARGUMENTS = ["count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection"];

/**
 * Follows the values of a plan through its configuration. A plan says which attributes are unknown, but not why,
 * and says nothing of a block that the provider dropped.
 */
export class Evaluator {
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

  static async load(plan: Plan, rootDir: string): Promise<Evaluator> {
    return new Evaluator(plan, await loadModules(plan, rootDir));
  }

  blockOf(resource: PlannedResource): SourceBlock | undefined {
    return this.#sourceOf(resource.module)?.blocks.get(referenceTo(resource));
  }

  /** What the configuration sets for this instance, as `evaluateBody` gives it. */
  argumentsOf(resource: PlannedResource): Mapping {
    const block = this.blockOf(resource);
    if (block === undefined) return {};
    const body = evaluateBody(block, this.#instanceScope(resource.module, block, resource.key));
    const names = Object.keys(body).filter((name) => !META_ARGUMENTS.includes(name));
    return lazyMapping(names, (name) => this.#once(`${resource.address} ${name}`, () => body[name]));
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

  /** Computes a named value once. One that needs itself is unreadable. */
  #once(key: string, compute: () => Value): Value {
    if (!this.#values.has(key)) this.#values.set(key, UNREADABLE).set(key, compute());
    return this.#values.get(key);
  }

  #scope(module: string): Scope {
    return (name) => this.#once(`${module} ${name}.`, () => this.#lookUp(module, name));
  }

  #instanceScope(module: string, block: HclBody, key: InstanceKey): Scope {
    const scope = this.#scope(module);
    const eachValue = (): Value => {
      const all = evaluate(block.attributes.get("for_each")?.value, scope);
      return Array.isArray(all) ? key : member(all, key);
    };
    const each = lazyMapping(["key", "value"], (part) => (part === "key" ? key : eachValue()));
    return extendScope(scope, { each, count: { index: key } });
  }

  #lookUp(module: string, name: string): Value {
    const source = this.#sourceOf(module);
    if (source === undefined) return UNREADABLE;
    const named = (names: Iterable<string>, compute: (name: string) => Value): Mapping =>
      lazyMapping(names, (part) => this.#once(`${module} ${name}.${part}`, () => compute(part)));
    switch (name) {
      case "path":
      case "terraform":
      case "tofu":
        return UNCOMPUTED;
      case "var":
        return named(namesBelow(source, "variable"), (variable) => {
          const type = source.blocks.get(`variable.${variable}`)?.attributes.get("type");
          return withTypeDefaults(this.#givenValue(module, source, variable), type && readExpression(type.value));
        });
      case "local":
        // A local that is in no file we read may be anything.
        return new Proxy(
          named(source.locals.keys(), (local) => evaluate(source.locals.get(local)?.value, this.#scope(module))),
          WITH_UNREADABLE_REST,
        );
      case "module":
        return named(source.children.keys(), (call) => this.#moduleCall(module, source, call));
      case "data":
        return named(namesBelow(source, "data"), (type) => this.#lookUp(module, `data.${type}`));
      default: {
        const names = namesBelow(source, name);
        return names.length > 0 ? named(names, (own) => this.#resource(module, source, `${name}.${own}`)) : undefined;
      }
    }
  }

  #givenValue(module: string, source: ModuleSource, name: string): Value {
    const declaration = source.blocks.get(`variable.${name}`)?.attributes;
    const fallback = (): Value => evaluate(declaration?.get("default")?.value, () => undefined);
    const steps = moduleSteps(module);
    if (steps.length === 0) {
      const given = this.#plan.json.variables?.[name];
      // A plan does not keep an ephemeral variable.
      return given === undefined ? UNCOMPUTED : (given.value as Value);
    }
    const step = steps.at(-1) as ModuleStep;
    const parent = steps.at(-2)?.address ?? "";
    const call = this.#sourceOf(parent)?.blocks.get(`module.${step.name}`);
    const argument = call?.attributes.get(name);
    if (call === undefined || argument === undefined) return fallback();
    const value = evaluate(argument.value, this.#instanceScope(parent, call, step.key));
    return value === null && declaration?.get("nullable")?.value.text === "false" ? fallback() : value;
  }

  #moduleCall(module: string, source: ModuleSource, name: string): Value {
    const call = addressIn(module, `module.${name}`);
    const child = source.children.get(name) as ModuleSource;
    const outputsAt = (address: string): Mapping =>
      lazyMapping(namesBelow(child, "output"), (output) =>
        this.#once(`${address} output.${output}`, () =>
          evaluate(child.blocks.get(`output.${output}`)?.attributes.get("value")?.value, this.#scope(address)),
        ),
      );
    const block = source.blocks.get(`module.${name}`);
    const instances = [...(this.#calls.get(call) ?? (isRepeated(block) ? [] : [[undefined, call] as const]))];
    // A repeated module that holds no resource leaves no trace of its instances in the plan.
    if (instances.length === 0 && ![...child.blocks.keys()].some(isResourceKey)) return UNREADABLE;
    return collect(instances.map(([key, address]) => [key, outputsAt(address)]));
  }

  #resource(module: string, source: ModuleSource, reference: string): Value {
    const instances = this.#plan.instancesOf(module, reference);
    if (instances.length === 0 && !isRepeated(source.blocks.get(reference))) return UNREADABLE;
    return collect(
      instances.map(({ key, values, unknown, address }) => [
        key,
        withUnknowns(values, unknown, new Hidden([address], true)),
      ]),
    );
  }
}

const WITH_UNREADABLE_REST: ProxyHandler<Mapping> = {
  getOwnPropertyDescriptor: (known, key) => Reflect.getOwnPropertyDescriptor(known, key) ?? { configurable: true },
  get: (known, key) => (Object.hasOwn(known, key) ? Reflect.get(known, key) : UNREADABLE),
};

function namesBelow({ blocks }: ModuleSource, prefix: string): string[] {
  return [...blocks.keys()].flatMap((key) =>
    key.startsWith(`${prefix}.`) ? (key.slice(prefix.length + 1).split(".")[0] as string) : [],
  );
}

function isResourceKey(key: string): boolean {
  return /^(data\.|\w+_\w+\.)/.test(key);
}

function isRepeated(block: SourceBlock | undefined): boolean {
  return block !== undefined && (block.attributes.has("count") || block.attributes.has("for_each"));
}

/** One object, a list for `count`, or a map for `for_each`. */
function collect(instances: [InstanceKey, Value][]): Value {
  const [key, value] = instances[0] ?? [0];
  if (key === undefined) return value;
  if (typeof key === "string") return Object.fromEntries(instances);
  return instances.toSorted(([a], [b]) => Number(a) - Number(b)).map(([, instance]) => instance);
}
