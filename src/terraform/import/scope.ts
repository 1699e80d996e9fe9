import { resolve, sep } from "node:path";
import { displayPath, relativePath } from "../../system/files.ts";
import { readExpression } from "../hcl/expression.ts";
import type { HclNode } from "../hcl/parse.ts";
import { bind, type Environment, evaluate } from "./before-plan/evaluate.ts";
import {
  asNumber,
  asText,
  attempt,
  entriesOf,
  FileText,
  Lookup,
  NotKnown,
  type Origin,
  plain,
  symbolOf,
  Traced,
  Unknown,
  unknown,
  type Value,
} from "./before-plan/values.ts";
import { applyType } from "./before-plan/variable-type.ts";
import { type Block, type Module, unreadMention } from "./modules.ts";
import type { RootVariables } from "./root-variables.ts";

const MOST_INSTANCES = 2_000;

/** One instance of a module: where its names get their values. */
export class Scope {
  readonly module: Module;
  /** Undefined for a root module. */
  readonly call: Instance | undefined;
  readonly root: Scope;
  readonly prefix: string;
  readonly #variables: RootVariables;
  readonly #values = new Map<string, Value>();
  readonly #instances = new Map<Block, Instance[]>();

  constructor(module: Module, variables: RootVariables, call?: Instance) {
    this.module = module;
    this.call = call;
    this.root = call?.scope.root ?? this;
    this.prefix = call ? `${call.address}.` : "";
    this.#variables = variables;
  }

  /** Every instance of every resource, data source, output and module call, here and in the modules below. */
  allInstances(): Instance[] {
    return [...this.module.declared.values()]
      .filter(({ type }) => type !== "variable")
      .flatMap((block) => this.instancesOf(block))
      .flatMap((instance) => [instance, ...(instance.child?.allInstances() ?? [])]);
  }

  /** Never empty: one instance stands in for a block that is switched off, or whose instances are not known. */
  instancesOf(block: Block): Instance[] {
    let instances = this.#instances.get(block);
    if (instances === undefined) {
      // A count that refers to its own block finds this.
      this.#instances.set(block, [new Instance(this, block, this.#variables, { standIn: "it refers to itself" })]);
      instances = this.#expand(block).map((repetition) => new Instance(this, block, this.#variables, repetition));
      this.#instances.set(block, instances);
    }
    return instances;
  }

  /** From a block that is switched off, others that are switched off look as they would if both were on. */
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
        cwd: workingDir.replaceAll(sep, "/"),
      };
      return new Map(Object.entries(paths));
    };
    return { workingDir, lookUp };
  }

  /** An absolute path to compare with others. It holds symbols where `value` is not known. */
  pathOf(value: Value): string {
    return resolve(this.root.module.dir, symbolOf(value));
  }

  isWithin(other: Scope): boolean {
    return this === other || (this.call?.scope.isWithin(other) ?? false);
  }

  #once(name: string, compute: () => Value): Value {
    if (!this.#values.has(name)) {
      this.#values.set(name, unknown(`${name} refers to itself`));
      const override = unreadMention(this.module, name.slice(name.indexOf(".") + 1));
      const reason = override && `${name} is named in ${displayPath(override)}, which init does not read`;
      this.#values.set(name, reason ? unknown(reason, this.prefix + name) : compute());
    }
    return this.#values.get(name) as Value;
  }

  #local(name: string): Value {
    const node = this.module.locals.get(name)?.attribute.value;
    return node ? evaluate(node, this.environment()) : unknown(`local.${name} is not declared`);
  }

  #variable(name: string): Value {
    const attributes = this.module.declared.get(`var.${name}`)?.attributes;
    const setting = (key: string): HclNode | undefined => attributes?.get(key)?.value;
    const notKnown = (why: string): Unknown => unknown(`var.${name} ${why}`, `${this.prefix}var.${name}`);
    if (setting("sensitive")?.text === "true") return notKnown("is sensitive");
    const written = setting("default");
    const fallback = written && evaluate(written, this.environment());
    let value = this.call ? this.call.argument(name) : this.#variables(name, fallback);
    if (value === undefined || (value === null && setting("nullable")?.text === "false")) value = fallback;
    if (value === undefined) return notKnown("has no default");
    const type = setting("type");
    return applyType(value, type && readExpression(type), this.environment());
  }

  #block(address: string, isOff: boolean): Value {
    const block = this.module.declared.get(address);
    if (block === undefined) return unknown(`${address} is not known before a plan`, address);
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
    const repetitions = attempt((): Repetition[] => {
      const length = count ? asNumber(value) : entriesOf(value).length;
      if (length > MOST_INSTANCES) throw new NotKnown(`there are more than ${MOST_INSTANCES} instances`);
      if (count) return Array.from({ length }, (_, key) => ({ key }));
      const isMap = plain(value) instanceof Map;
      return entriesOf(value).map(([key, item]) => ({ key: asText(isMap ? key : item), item }));
    });
    if (repetitions instanceof Unknown) return [{ standIn: repetitions.reason }];
    return repetitions.length > 0 ? repetitions : [{ standIn: `its ${attribute.name} is empty`, isOff: true }];
  }
}

interface Repetition {
  key?: string | number;
  item?: Value;
  /** Why the keys are not known. */
  standIn?: string;
  isOff?: boolean;
}

/** One instance of a block. */
export class Instance implements Origin {
  readonly scope: Scope;
  readonly block: Block;
  readonly key: string | number | undefined;
  /** Whether it only stands in for a block whose count or for_each is empty. */
  readonly isOff: boolean;
  readonly address: string;
  readonly environment: Environment;
  /** Set for a call of a local module. */
  readonly child: Scope | undefined;
  /** What a reference to it gives. */
  readonly value: Value = new Lookup((name) => this.#attribute(name));
  readonly #arguments = new Map<string, Value>();

  constructor(scope: Scope, block: Block, variables: RootVariables, { key, item, standIn, isOff = false }: Repetition) {
    this.scope = scope;
    this.block = block;
    this.key = key;
    this.isOff = isOff;
    this.address = `${scope.prefix}${block.address}${key === undefined ? "" : `[${JSON.stringify(key)}]`}`;
    this.child = block.callee && new Scope(block.callee, variables, this);

    const over = (block.attributes.get("for_each") ?? block.attributes.get("count"))?.value.text;
    const any = (part: string): Unknown => unknown(standIn ?? "", `${scope.prefix}${part} of ${over}`);
    const each = new Map([
      ["key", key ?? any("key")],
      ["value", item === undefined ? any("value") : item],
    ]);
    const names = new Map<string, Value>().set("each", each).set("count", new Map([["index", key ?? any("index")]]));
    this.environment = bind(scope.environment(isOff), names);
  }

  /** Undefined if the block does not set it. */
  argument(name: string): Value | undefined {
    const node = this.block.attributes.get(name)?.value;
    if (node && !this.#arguments.has(name)) {
      this.#arguments.set(name, unknown(`${this.address}.${name} refers to itself`));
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
    const computed = unknown(`${this.block.address}.${wanted} is not known before a plan`, `${this.address}.${name}`);
    if (this.child) {
      const output = this.child.module.declared.get(`output.${name}`);
      const value = output && this.child.instancesOf(output)[0]?.argument("value");
      return value === undefined ? computed : value;
    }
    if (this.block.address.startsWith("data.local_file.") && name === "content") {
      const path = plain(this.argument("filename") ?? null);
      if (typeof path === "string") return new FileText(this.scope.pathOf(path));
    }
    return new Traced(this, name, () => (type === "module" ? undefined : this.given(name)) ?? computed);
  }
}
