import { bind, type Environment, evaluate } from "../../hcl/evaluate/evaluate.ts";
import { Lookup, type Origin, plain, Traced, Unknown, type Value } from "../../hcl/evaluate/values.ts";
import { FileText } from "./file-functions.ts";
import type { Block } from "./modules.ts";
import type { Scope } from "./scope.ts";

/** What `count` or `for_each` gives one instance. */
export interface Repetition {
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

  constructor(scope: Scope, block: Block, { key, item, standIn, isOff = false }: Repetition) {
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
    this.environment = bind(scope.environment(isOff), { each, count });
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
    return new Traced(this, name, () => (type === "module" ? undefined : this.given(name)) ?? computed);
  }
}
