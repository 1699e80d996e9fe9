import ts from "typescript";
import { createProgram } from "../../src/cli/program.ts";
import { code, link, oneOf, page, prose, table } from "./markdown.ts";
import { readResultTypes } from "./result-types.ts";

const INTRODUCTION = [
  "With `--json`, a command prints one of these documents on stdout, and [the library](library.md) returns the same. Later releases\n" +
    "may add fields. `NAME` stands for a key of a map, `[]` for an item of a list, and `?` marks a field that may be absent.",
  'A command that fails prints `{ "error": { "code", "message", "fix" } }`, with `detail` where there is more to say. With several stacks\n' +
    'or a wildcard, the document is `{ "stacks": { "NAME": … } }`, with the usual document or an `error` for each. The first such `error` is also at the top.',
  "If several packages fail, `error.failures` has each cause, with its `packages`. `logs --follow`, and `dev` without `--once`, print one\n" +
    "object on each line as things happen.",
];

export function jsonPage(): string {
  const { checker, results } = readResultTypes();
  const documents = createProgram().commands.flatMap((command) => {
    const own = results.filter(({ method }) => method === command.name());
    if (own.length === 0) throw new Error(`the engine has no method for the command ${command.name()}`);
    return own
      .map(({ method, flag, type }) => ({ command: flag ? `${method} --${flag}` : method, type }))
      .sort((a, b) => a.command.length - b.command.length);
  });
  const ours = documents.filter(({ command }) => command !== "sbom");
  // A first pass finds the types that only one field has. They read better in that field's table.
  const trial = new Sections(checker, ours, () => false);
  trial.blocks();
  const sections = new Sections(checker, ours, (type) => trial.usesOf(type) === 1);
  return page("JSON output", "the result types of src/engine/engine.ts", [
    ...INTRODUCTION,
    "`sbom` prints [CycloneDX](packages.md#sbom).",
    ...sections.blocks(),
  ]);
}

interface Document {
  command: string;
  type: ts.Type;
}

class Sections {
  readonly #checker: ts.TypeChecker;
  readonly #documents: readonly Document[];
  readonly #isInlined: (type: ts.Type) => boolean;
  /** The named types that are no command's document, and how many fields have each. */
  readonly #uses = new Map<ts.Type, number>();

  constructor(checker: ts.TypeChecker, documents: readonly Document[], isInlined: (type: ts.Type) => boolean) {
    this.#checker = checker;
    this.#documents = documents;
    this.#isInlined = isInlined;
  }

  usesOf(type: ts.Type): number {
    return this.#uses.get(type) ?? 0;
  }

  blocks(): string[] {
    const blocks = this.#documents.flatMap((document, index) =>
      this.#blocksOf(document, this.#documents.slice(0, index)),
    );
    blocks.push("## Shared objects");
    // The map grows as the tables name more types.
    for (const type of this.#uses.keys())
      blocks.push(`### ${nameOf(type)}`, this.#commentOf(type.aliasSymbol ?? type.symbol), this.#tableOf(type));
    return blocks;
  }

  /** Does not repeat an earlier document that this one extends. */
  #blocksOf({ command, type }: Document, earlier: readonly Document[]): string[] {
    const fields = fieldsOf(type);
    const declarations = new Set(fields.map((field) => field.declarations?.[0]));
    const [base] = earlier
      .filter((other) => fieldsOf(other.type).every((field) => declarations.has(field.declarations?.[0])))
      .sort((a, b) => fieldsOf(b.type).length - fieldsOf(a.type).length);
    if (!base) return [`## ${command}`, this.#commentOf(type.aliasSymbol ?? type.symbol), this.#tableOf(type)];
    const added = this.#tableOf(type, base.type);
    return [
      `## ${command}`,
      `The fields of ${link(code(base.command), base.command)}${added ? ", and these:" : "."}`,
      added,
    ];
  }

  #tableOf(type: ts.Type, base?: ts.Type): string {
    return table(["field", "type", "meaning"], this.#rowsOf(membersOf(type), "", base));
  }

  /** `forms` are the members of a union, or one type. */
  #rowsOf(forms: readonly ts.Type[], prefix: string, base?: ts.Type): string[][] {
    const names = new Set(forms.flatMap(fieldsOf).flatMap(({ name }) => (base?.getProperty(name) ? [] : name)));
    return [...names].flatMap((name) => {
      const fields = forms.flatMap((form) => form.getProperty(name) ?? []);
      const types = fields.map((field) => this.#checker.getTypeOfSymbol(field));
      const mayBeAbsent = fields.length < forms.length || types.flatMap(membersOf).some(isUndefined);
      const inner: string[][] = [];
      const type = oneOf(this.#choicesOf(types, prefix + name, inner));
      const comments = new Set(fields.map((field) => this.#commentOf(field)));
      return [[code(prefix + name + (mayBeAbsent ? "?" : "")), type, [...comments].join(" ").trim()], ...inner];
    });
  }

  /** Undefined if the type has no section. */
  #linkTo(type: ts.Type): string | undefined {
    const command = this.#documents.find((document) => document.type === type)?.command;
    if (command) return link(`the document of ${code(command)}`, command);
    const name = nameOf(type);
    if (name === undefined || this.#isInlined(type)) return undefined;
    this.#uses.set(type, this.usesOf(type) + 1);
    return link(name, name);
  }

  /** Adds the fields of objects that have no section to `inner`. */
  #choicesOf(types: readonly ts.Type[], path: string, inner: string[][]): string[] {
    const checker = this.#checker;
    const of = (type: ts.Type, suffix: string): string => {
      const choices = this.#choicesOf([type], path + suffix, inner);
      return choices.length > 1 ? `(${oneOf(choices)})` : oneOf(choices);
    };
    const members = types.flatMap(membersOf).filter((member) => !isUndefined(member));
    const forms: ts.Type[] = [];
    const choices = members.flatMap((member) => {
      if (member.flags & ts.TypeFlags.Any) throw new Error(`the type of ${path} comes from a dependency`);
      if (member.flags & ts.TypeFlags.BooleanLiteral) return "boolean";
      if (member.isLiteral()) return code(JSON.stringify(member.value));
      if (!(member.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection))) return checker.typeToString(member);
      if (checker.isArrayLikeType(member)) return `list of ${of(member.getNumberIndexType() as ts.Type, "[]")}`;
      const value = member.getStringIndexType();
      if (value) return `map of ${of(value, ".NAME")}`;
      forms.push(member);
      return [];
    });
    if (forms.length > 0) {
      const section = forms.length === 1 ? this.#linkTo(forms[0] as ts.Type) : undefined;
      choices.push(section ?? "object");
      if (!section) inner.push(...this.#rowsOf(forms, `${path}.`));
    }
    // The compiler orders a union by when it first met each member, which any edit can change.
    return [...new Set(choices)].sort((a, b) => Number(a === "null") - Number(b === "null") || (a < b ? -1 : 1));
  }

  #commentOf(symbol: ts.Symbol | undefined): string {
    return prose(ts.displayPartsToString(symbol?.getDocumentationComment(this.#checker)));
  }
}

/** Undefined for a type that is written in place, or made by a generic such as `Omit`. */
function nameOf(type: ts.Type): string | undefined {
  const name = type.aliasSymbol ? !type.aliasTypeArguments && type.aliasSymbol.name : type.symbol?.name;
  return name && !name.startsWith("__") ? name : undefined;
}

/** `details` is not enumerable, so no document has it. */
function fieldsOf(type: ts.Type): ts.Symbol[] {
  return type.getProperties().filter(({ name }) => name !== "details");
}

function membersOf(type: ts.Type): readonly ts.Type[] {
  return type.isUnion() ? type.types : [type];
}

function isUndefined(type: ts.Type): boolean {
  return (type.flags & ts.TypeFlags.Undefined) !== 0;
}
