// Modules and blocks after `count` and `for_each` are expanded. The two classes refer to each other, so they share a file.

import { resolve, sep } from "node:path";
import { displayPath, relativePath } from "../../system/files/paths.ts";
import { asNumber, asText, entriesOf, NotKnown, orUnknown } from "../../terraform/hcl/evaluate/convert.ts";
import { bind, type Environment, evaluate } from "../../terraform/hcl/evaluate/evaluate.ts";
import {
  Lookup,
  type Origin,
  plain,
  symbolOf,
  Traced,
  Unknown,
  type Value,
} from "../../terraform/hcl/evaluate/values.ts";
import { defaultOf, variableValue } from "../../terraform/hcl/evaluate/variables.ts";
import type { HclNode } from "../../terraform/hcl/syntax/parse.ts";
import { FileText, fileFunctions, unlessTemplate } from "./file-functions.ts";
import { type Block, type Module, unreadMention } from "./modules.ts";
import type { RootVariables } from "./root-variables.ts";

const MAX_INSTANCES = 2_000;

/** One instance of a module: where its names get their values. */
export class ModuleInstance {
  readonly module: Module;
  /** Undefined for a root module. */
  readonly call: Instance | undefined;
  readonly root: ModuleInstance;
  readonly prefix: string;
  readonly #variables: RootVariables;
  /** The folder that Terraform is started in. */
  readonly #cwd: string | Unknown;
  readonly #values = new Map<string, Value>();
  readonly #instances = new Map<Block, Instance[]>();
  #change = (_name: string, value: Value): Value => value;

  constructor(module: Module, variables: RootVariables, cwd: string | Unknown, call?: Instance) {
    this.module = module;
    this.call = call;
    this.root = call?.scope.root ?? this;
    this.prefix = call ? `${call.address}.` : "";
    this.#variables = variables;
    this.#cwd = cwd;
  }

  /** A root module in which each variable has the value that `change` makes of its own. */
  withVariables(change: (name: string, value: Value) => Value): ModuleInstance {
    const variant = new ModuleInstance(this.module, this.#variables, this.#cwd);
    variant.#change = change;
    return variant;
  }

  /** Whether a tfvars file or a unit's inputs set this variable of the root module. */
  isSetByFile(name: string): boolean {
    return this.#variables(name, undefined) !== undefined;
  }

  /** The scope inside a call of `module`. */
  enter(module: Module, call: Instance): ModuleInstance {
    return new ModuleInstance(module, this.#variables, this.#cwd, call);
  }

  /** Every instance of every resource, data source, output and module call, here and in the modules below. */
  allInstances(): Instance[] {
    return [...this.module.declared.values()]
      .filter(({ type }) => type !== "variable")
      .flatMap((block) => this.instancesOf(block))
      .flatMap((instance) => [instance, ...(instance.child?.allInstances() ?? [])]);
  }

  /** Never empty: a block whose count or for_each is empty or unknown gets one instance without a key. */
  instancesOf(block: Block): Instance[] {
    let instances = this.#instances.get(block);
    if (instances === undefined) {
      // Set first, so that a count which refers to its own block does not recurse for ever.
      this.#instances.set(block, [new Instance(this, block, { standIn: "it refers to itself" })]);
      instances = this.#expand(block).map((repetition) => new Instance(this, block, repetition));
      this.#instances.set(block, instances);
    }
    return instances;
  }

  /** With `isOff`, a block whose count or for_each is empty can still be indexed, as it could if it were on. */
  environment(isOff = false): Environment {
    const workingDir = this.root.module.dir;
    const blocks = (prefix: string): Lookup => new Lookup((name) => this.#block(`${prefix}.${name}`, isOff));
    const lookUp = (name: string): Value => {
      if (name === "var") return new Lookup((key) => this.#once(`var.${key}`, () => this.#variable(key)));
      if (name === "local") return new Lookup((key) => this.#once(`local.${key}`, () => this.#local(key)));
      if (name === "data") return new Lookup((kind) => blocks(`data.${kind}`));
      if (name !== "path") return blocks(name);
      const paths = {
        module: relativePath(workingDir, this.module.dir),
        root: ".",
        cwd: typeof this.#cwd === "string" ? this.#cwd.replaceAll(sep, "/") : this.#cwd,
      };
      return new Map<string, Value>(Object.entries(paths));
    };
    return { lookUp, functions: fileFunctions(workingDir) };
  }

  /** An absolute path to compare with others. It holds symbols where `value` is not known. */
  pathOf(value: Value): string {
    return resolve(this.root.module.dir, symbolOf(value));
  }

  isWithin(other: ModuleInstance): boolean {
    return this === other || (this.call?.scope.isWithin(other) ?? false);
  }

  #once(name: string, compute: () => Value): Value {
    if (!this.#values.has(name)) {
      this.#values.set(name, new Unknown(`${name} refers to itself`));
      const override = unreadMention(this.module, name.slice(name.indexOf(".") + 1));
      const reason = override && `${name} is named in ${displayPath(override)}, which init does not read`;
      this.#values.set(name, reason ? new Unknown(reason, `<${this.prefix}${name}>`) : compute());
    }
    return this.#values.get(name) as Value;
  }

  #local(name: string): Value {
    const node = this.module.locals.get(name)?.attribute.value;
    return node ? evaluate(node, this.environment()) : new Unknown(`local.${name} is not declared`);
  }

  #variable(name: string): Value {
    const declaration = this.module.declared.get(`var.${name}`);
    const notKnown = (why: string): Unknown => new Unknown(`var.${name} ${why}`, `<${this.prefix}var.${name}>`);
    if (declaration?.attributes.get("sensitive")?.value.text === "true") return notKnown("is sensitive");
    const given = this.call ? this.call.argument(name) : this.#variables(name, defaultOf(declaration));
    const value = variableValue(declaration, given);
    return value === undefined ? notKnown("has no default") : this.#change(name, value);
  }

  #block(address: string, isOff: boolean): Value {
    const block = this.module.declared.get(address);
    if (block === undefined) return new Unknown(`${address} is not known before a plan`, `<${address}>`);
    const instances = this.instancesOf(block);
    const first = instances[0] as Instance;
    const isCounted = block.attributes.has("count");
    if (!isCounted && !block.attributes.has("for_each")) return first.value;
    if (first.isOff && !isOff) return isCounted ? [] : new Map();
    if (first.key === undefined) return new Lookup(() => first.value, first.value);
    return isCounted
      ? instances.map(({ value }) => value)
      : new Map(instances.map(({ key, value }) => [`${key}`, value]));
  }

  #expand({ attributes }: Block): Repetition[] {
    const count = attributes.get("count");
    const attribute = count ?? attributes.get("for_each");
    if (attribute === undefined) return [{}];
    const value = evaluate(attribute.value, this.environment());
    const repetitions = orUnknown((): Repetition[] => {
      const length = count ? asNumber(value) : entriesOf(value).length;
      if (length > MAX_INSTANCES) throw new NotKnown(new Unknown(`there are more than ${MAX_INSTANCES} instances`));
      if (count) return Array.from({ length }, (_, key) => ({ key }));
      const isMap = plain(value) instanceof Map;
      return entriesOf(value).map(([key, item]) => ({ key: asText(isMap ? key : item), item }));
    });
    if (repetitions instanceof Unknown) return [{ standIn: repetitions.reason }];
    return repetitions.length > 0 ? repetitions : [{ standIn: `its ${attribute.name} is empty`, isOff: true }];
  }
}

/** What `count` or `for_each` gives one instance. */
interface Repetition {
  key?: string | number;
  item?: Value;
  /** Why the keys are not known. */
  standIn?: string;
  isOff?: boolean;
}

/** One instance of a block. */
export class Instance implements Origin {
  readonly scope: ModuleInstance;
  readonly block: Block;
  readonly key: string | number | undefined;
  /** Whether it only stands in for a block whose count or for_each is empty. */
  readonly isOff: boolean;
  readonly address: string;
  readonly environment: Environment;
  /** Set for a call of a local module. */
  readonly child: ModuleInstance | undefined;
  /** What a reference to it gives. */
  readonly value: Value = new Lookup((name) => this.#attribute(name));
  readonly #arguments = new Map<string, Value>();
  readonly #repetition: Record<"each" | "count", Value>;

  constructor(scope: ModuleInstance, block: Block, { key, item, standIn, isOff = false }: Repetition) {
    this.scope = scope;
    this.block = block;
    this.key = key;
    this.isOff = isOff;
    this.address = `${scope.prefix}${block.address}${key === undefined ? "" : `[${JSON.stringify(key)}]`}`;
    this.child = block.callee && scope.enter(block.callee, this);

    const over = (block.attributes.get("for_each") ?? block.attributes.get("count"))?.value.text;
    const any = (part: string): Unknown => new Unknown(standIn ?? "", `<${scope.prefix}${part} of ${over}>`);
    const each = new Map([
      ["key", key ?? any("key")],
      ["value", item === undefined ? any("value") : item],
    ]);
    const count = new Map([["index", key ?? any("index")]]);
    this.#repetition = { each, count };
    this.environment = bind(scope.environment(isOff), this.#repetition);
  }

  /** For the branch of a condition that is not taken today, and that may name a block which is turned off. */
  evaluateAsIfOn(node: HclNode): Value {
    return evaluate(node, bind(this.scope.environment(true), this.#repetition));
  }

  /** Undefined if the block does not set it. */
  argument(name: string): Value | undefined {
    const node = this.block.attributes.get(name)?.value;
    if (node && !this.#arguments.has(name)) {
      this.#arguments.set(name, new Unknown(`${this.address}.${name} refers to itself`));
      this.#arguments.set(name, evaluate(node, this.environment));
    }
    return this.#arguments.get(name);
  }

  /** Like `argument`, but null also counts as not set. */
  given(name: string): Value | undefined {
    const value = this.argument(name);
    return value === undefined || plain(value) === null ? undefined : value;
  }

  #attribute(wanted: string): Value {
    const { kind, type } = this.block;
    const name = wanted === "id" && kind === "aws_s3_bucket" ? "bucket" : wanted;
    const computed = new Unknown(
      `${this.block.address}.${wanted} is not known before a plan`,
      `<${this.address}.${name}>`,
    );
    if (this.child) {
      const output = this.child.module.declared.get(`output.${name}`);
      const value = output && this.child.instancesOf(output)[0]?.argument("value");
      return value === undefined ? computed : value;
    }
    if (this.block.address.startsWith("data.local_file.") && name === "content") {
      const path = plain(this.argument("filename") ?? null);
      if (typeof path === "string") return new FileText(this.scope.pathOf(path));
    }
    if (kind === "template_file" && name === "rendered") return unlessTemplate(this.argument("template")) ?? computed;
    if (kind === "null_data_source" && name === "outputs") return this.argument("inputs") ?? computed;
    return new Traced(this, name, () => (type === "module" ? undefined : this.given(name)) ?? computed);
  }
}
