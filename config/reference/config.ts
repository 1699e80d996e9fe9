import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import { configSchema } from "../../src/workspace/schema.ts";
import { code, link, oneOf, page, prose, table } from "./markdown.ts";

/** As much of JSON Schema as zod writes for the config. */
interface Schema {
  type?: string | string[];
  description?: string;
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
}

/** A mapping with fixed keys, which gets a heading and a table. */
interface Section {
  title: string;
  mapping: Schema;
}

export function configPage(): string {
  const root = z.toJSONSchema(configSchema, { io: "input", target: "draft-7" }) as Schema;
  return page("Config keys", "the schema in src/workspace/", [
    "Every key of `lambda-ship.yaml`. `NAME` stands for a name that you choose, and `[]` for an item of a list. A top-level key that\n" +
      "starts with `x-` is ignored, and can hold YAML anchors. For completion in an editor, use\n" +
      "[the JSON Schema](../../config/lambda-ship.schema.json).",
    ...new Sections().describe(root),
  ]);
}

class Sections {
  readonly #all: Section[] = [];

  describe(root: Schema): string[] {
    return this.#blocksOf(this.#add("Top level", root), "");
  }

  #add(title: string, mapping: Schema): Section {
    this.#all.push({ title, mapping });
    return { title, mapping };
  }

  /** The section's table, and after it those of the mappings that it is the first to name. */
  #blocksOf({ title, mapping }: Section, path: string): string[] {
    const keys = Object.entries(mapping.properties ?? {}).filter(([key, value]) => key !== "use" || !value.const);
    const shared = this.#defaultsIn(mapping);
    const own = keys.filter(([key, value]) => !isDeepStrictEqual(value, shared?.mapping.properties?.[key]));
    const firstNew = this.#all.length;
    const rows = own.map(([key, value]) => {
      const [, meaning = "", preset = ""] = /^(.*?) ?(?:Default: (.*)\.)?$/s.exec(value.description ?? "") ?? [];
      if (!meaning) throw new Error(`the config key ${path}${key} needs a description`);
      const fallback = mapping.required?.includes(key) ? "required" : prose(preset);
      return [code(key), this.#typeOf(value, path + key), fallback, prose(meaning)];
    });
    return [
      `## ${title}`,
      shared ? `Every key of ${link(code(shared.title), shared.title)}, and these:` : "",
      table(["key", "type", "default", "meaning"], rows) || "It has no options.",
      ...this.#all.slice(firstNew).flatMap((section) => this.#blocksOf(section, `${section.title}.`)),
    ];
  }

  /** A package takes every key of `defaults`, which need not be listed twice. */
  #defaultsIn(mapping: Schema): Section | undefined {
    const defaults = this.#all.find(({ title }) => title === "defaults");
    const keys = Object.keys(defaults?.mapping.properties ?? {});
    return defaults?.mapping !== mapping && keys.every((key) => mapping.properties?.[key]) ? defaults : undefined;
  }

  #typeOf(schema: Schema, path: string): string {
    return oneOf(this.#choicesOf(schema, path));
  }

  #choicesOf(schema: Schema, path: string): string[] {
    const union = schema.anyOf ?? schema.oneOf;
    if (union) return union.flatMap((choice) => this.#choicesOf(choice, path));
    if ("const" in schema || schema.enum) return (schema.enum ?? [schema.const]).map((value) => code(String(value)));
    const inner = (value: Schema, suffix: string): string => {
      const choices = this.#choicesOf(value, path + suffix);
      return new Set(choices).size > 1 ? `(${oneOf(choices)})` : oneOf(choices);
    };
    if (schema.items) return [`list of ${inner(schema.items, "[]")}`];
    if (schema.type !== "object") return [schema.type ?? []].flat().filter((type) => type !== "null");
    if (!schema.properties) return [`map of ${inner(schema.additionalProperties as Schema, ".NAME")}`];
    // An open mapping is there only to quiet editors.
    return schema.additionalProperties === false ? [this.#linkTo(schema, path)] : [];
  }

  #linkTo(mapping: Schema, path: string): string {
    const builder = mapping.properties?.use?.const;
    const keys = Object.keys(mapping.properties ?? {});
    const isSame = (section: Section): boolean =>
      isDeepStrictEqual({ ...section.mapping, description: "" }, { ...mapping, description: "" });
    // Two forms of one key are told apart by their first key.
    const name = this.#all.some(({ title }) => title === path) ? `${path} with ${keys[0]}` : path;
    const { title } = this.#all.find(isSame) ?? this.#add(builder ? `build with use: ${builder}` : name, mapping);
    if (builder) return link(code(`{ use: ${builder} }`), title);
    return link(keys.length <= 2 ? code(`{ ${keys.join(", ")} }`) : "mapping", title);
  }
}
