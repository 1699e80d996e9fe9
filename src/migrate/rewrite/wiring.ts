import { hclKey, hclLiteral } from "../../terraform/hcl/syntax/nodes.ts";
import type { HclAttribute } from "../../terraform/hcl/syntax/parse.ts";
import { decidersOf, freeName, hasFixedSource } from "../packages/naming.ts";
import type { Instance, ModuleInstance } from "../read/instance.ts";
import type { Block, Module } from "../read/modules.ts";
import type { Edits } from "./edits.ts";

export const VARIABLE = "lambda_artifacts";
const ARTIFACTS = `var.${VARIABLE}`;

export interface Choice {
  expression: string;
  value: string;
}

/** One instance of a block, and the package that it must get. */
export interface Want {
  scope: ModuleInstance;
  key: string | number | undefined;
  name: string;
  producer: Instance;
  /** Whether a root variable can add instances beside it. */
  mayGainKeys?: boolean;
  /** Where stacks share a root module and differ in this code: the variable that tells them apart, and its value. */
  choice?: Choice | undefined;
}

/** What a child module reads from its own `var.lambda_artifacts`. */
interface Needs {
  /** Whether it reads packages by their names. */
  byName: boolean;
  /** Keys such as "this", which each call maps to a package, so that the module need not know the packages' names. */
  slots: Map<string, Want[]>;
}

/** Writes the expressions that lead from a block to its artifacts, and passes the variable down to where they are. */
export class Wiring {
  readonly #edits: Edits;
  readonly #packages: readonly string[];
  readonly #needs = new Map<Module, Needs>();
  readonly #tables = new Map<Module, Set<string>>();

  constructor(edits: Edits, packages: readonly string[]) {
    this.#edits = edits;
    this.#packages = packages;
  }

  /** An expression that gives each instance of `consumer` its artifact. */
  artifactFor(consumer: Block, wants: readonly Want[], label: string = consumer.name): string {
    const needs = this.#needsOf(consumer.module);
    const key = consumer.attributes.has("count") ? "count.index" : "each.key";
    const [first] = wants as [Want];
    if (first.choice && consumer.module.calls.length === 0 && wants.some(({ name }) => name !== first.name)) {
      const rows = wants.map((want) => ({ ...want, key: want.choice?.value }));
      needs.byName = true;
      return `${ARTIFACTS}[${this.#table(consumer, rows, label)}[${first.choice.expression}]]`;
    }
    // A constant would be right for today's keys, but would give the same code to a key that is added later.
    const followsKey = ({ producer, key }: Want): boolean =>
      typeof key === "string" && decidersOf(producer).some((one) => one.key === key);
    const varies = wants.some((want) =>
      wants.some(({ scope, name, key }) => name !== want.name && key !== want.key && isBeside(scope, want.scope)),
    );
    const isKeyed = varies || (wants.every((want) => want.key === first.key || want.mayGainKeys) && followsKey(first));

    if (wants.every((want) => want.name === want.key) && (isKeyed || wants.every(followsKey))) {
      needs.byName = true;
      return `${ARTIFACTS}[each.key]`;
    }
    const isOwn = ({ producer, scope }: Want): boolean => hasFixedSource(producer) && producer.scope.isWithin(scope);
    if (
      consumer.module.calls.length === 0 ||
      (wants.every(isOwn) && !isKeyed && wants.every(({ name }) => name === first.name))
    ) {
      needs.byName = true;
      return `${ARTIFACTS}[${isKeyed ? `${this.#table(consumer, wants, label)}[${key}]` : hclLiteral(first.name)}]`;
    }
    const isAlike = (others: readonly Want[]): boolean =>
      wants.every((want) => others.some(({ scope, name }) => scope === want.scope && name === want.name));
    const shared = [...needs.slots].find(([name, others]) => !isKeyed && !name.includes("/") && isAlike(others));
    if (shared) return `${ARTIFACTS}[${hclLiteral(shared[0])}]`;
    const slot = freeName(label, (name) => this.#isTaken(consumer.module, name, wants));
    for (const want of wants) {
      const name = isKeyed ? `${slot}/${want.key}` : slot;
      needs.slots.set(name, [...(needs.slots.get(name) ?? []), want]);
    }
    return `${ARTIFACTS}[${isKeyed ? `"${slot}/\${${key}}"` : hclLiteral(slot)}]`;
  }

  /** Edits the calls of each module that now needs the variable, and returns those modules. Callees come first. */
  passDown(modules: Iterable<Module>, instances: readonly Instance[]): Module[] {
    for (const module of modules) {
      const needs = this.#needs.get(module);
      if (needs === undefined) continue;
      for (const call of module.calls) {
        const siblings = instances.filter(({ block }) => block === call);
        this.#pass(call, siblings, needs);
      }
    }
    return [...this.#needs.keys()];
  }

  #pass(call: Block, instances: readonly Instance[], { byName, slots }: Needs): void {
    const all = [...slots].flatMap(([slot, wants]) => {
      const own = instances.map(({ child }) => wants.find(({ scope }) => scope === child));
      // An instance that lacks a slot of its siblings never reads it, so it is given a sibling's artifact.
      const filler = own.find(Boolean);
      if (filler === undefined) return [];
      const callWants = instances.map(({ scope, key }, index) => ({ ...(own[index] ?? filler), scope, key }));
      const label = slots.size > 1 ? `${call.name}_${slot.replace(/[^\w-]/g, "_")}` : call.name;
      return [{ slot, key: hclKey(slot), value: this.artifactFor(call, callWants, label) }];
    });
    // A slot that has its package's name needs no entry where the whole variable is passed.
    const renamed = all.filter(({ slot, value }) => value !== `${ARTIFACTS}[${hclLiteral(slot)}]`);
    const isWhole = byName || (all.length > 0 && renamed.length === 0);
    const entries = isWhole ? renamed : all;
    const width = Math.max(...entries.map(({ key }) => key.length));
    const rows = entries.map(({ key, value }) => `${key.padEnd(width)} = ${value}`);
    const filled = rows.length > 1 ? `{\n${rows.map((row) => `  ${row}\n`).join("")}}` : rows[0] && `{ ${rows[0]} }`;

    const earlier = call.attributes.get(VARIABLE)?.value.text;
    const passesAll = /(^|\()var\.lambda_artifacts(,|$)/.test(earlier ?? "");
    if (byName) this.#needsOf(call.module).byName = true;
    const parts = [isWhole && !passesAll && ARTIFACTS, earlier, filled].filter(Boolean);
    const value = parts.length > 1 ? `merge(${parts.join(", ")})` : parts[0] || "{}";
    // Below the module's own arguments; meta-arguments stay last.
    const anchor = [...call.attributes.values()].findLast(({ name }) => !/^(depends_on|providers)$/.test(name));
    if (value !== earlier) this.#edits.in(call.file).set(call, new Map([[VARIABLE, value]]), anchor as HclAttribute);
  }

  #table({ module, file, node }: Block, wants: readonly Want[], label: string): string {
    const names = this.#tables.get(module) ?? new Set(module.locals.keys());
    const name = freeName(`${label}_packages`, (one) => names.has(one));
    this.#tables.set(module, names.add(name));
    const width = Math.max(...wants.map(({ key }) => hclKey(`${key}`).length));
    const rows = new Set(wants.map(({ key, name }) => `    ${hclKey(`${key}`).padEnd(width)} = ${hclLiteral(name)}\n`));
    this.#edits.in(file).addAfter(node, `locals {\n  ${name} = {\n${[...rows].join("")}  }\n}`);
    return `local.${name}`;
  }

  #isTaken(module: Module, slot: string, wants: readonly Want[]): boolean {
    const isOrStarts = (key: string): boolean => key === slot || key.startsWith(`${slot}/`);
    return (
      [...this.#needsOf(module).slots.keys()].some(isOrStarts) ||
      (this.#packages.includes(slot) && wants.some(({ name }) => name !== slot)) ||
      module.files.some(({ text }) => ['"]', "/"].some((end) => text.includes(`${VARIABLE}["${slot}${end}`)))
    );
  }

  #needsOf(module: Module): Needs {
    const needs = this.#needs.get(module) ?? { byName: false, slots: new Map() };
    this.#needs.set(module, needs);
    return needs;
  }
}

/** The same instance of a module, in one stack or in two that share a root module. */
function isBeside(a: ModuleInstance, b: ModuleInstance): boolean {
  return a.root.module === b.root.module && a.prefix === b.prefix;
}
