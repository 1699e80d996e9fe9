import { posix } from "node:path";
import type { AnyNode, CallExpression, NewExpression, Program } from "acorn";
import { isPath } from "../specifiers.ts";
import { calledName, literalOf, nameOf, walk } from "./syntax.ts";

/** In a path, the part that is known only at run time. */
export const UNKNOWN = "\0";
/** In a path, the name of the file that holds the code. */
export const OWN_NAME = "\x02";

// A made-up place for the code, so deep that no path climbs out of it.
const LEVEL = "/\x01";
const FOLDER = LEVEL.repeat(40);
const FILE = `${FOLDER}/${OWN_NAME}`;

const OWN_PLACE = new Map([
  ["__dirname", FOLDER],
  ["import.meta.dirname", FOLDER],
  ["__filename", FILE],
  ["import.meta.filename", FILE],
  ["import.meta.url", FILE],
]);
const KEEPS_PATH = /^(normalize|fileURLToPath|pathToFileURL|realpathSync|decodeURI(Component)?|String)$/;

/** Works out the paths that a file's code builds from its own location, without running it. */
export class Paths {
  /** What each variable starts as. Null for a name that is bound twice, or has no value yet. */
  readonly #variables = new Map<string, AnyNode | null>();
  readonly #values = new Map<AnyNode, string>();

  constructor(program: Program) {
    walk(program, (node) => {
      const bind = (name: AnyNode, value: AnyNode | null): void => {
        if (name.type === "Identifier") this.#variables.set(name.name, this.#variables.has(name.name) ? null : value);
      };
      if (node.type === "VariableDeclarator") bind(node.id, node.init ?? null);
      else if (node.type === "AssignmentExpression") bind(node.left, null);
      else if ("params" in node) for (const parameter of node.params) bind(parameter, null);
    });
  }

  /** Undefined if the file does not bind the name. */
  variable(name: string): AnyNode | null | undefined {
    return this.#variables.get(name);
  }

  /** Whether it is `__dirname` or one of its like, and not a variable of that name. */
  isOwnPlace(node: AnyNode): boolean {
    const isName = node.type === "Identifier" || node.type === "MemberExpression";
    return isName && OWN_PLACE.has(nameOf(node)) && !this.#variables.get(nameOf(node));
  }

  /** From the file's folder. Undefined unless the expression starts from the file's location. */
  pathOf(node: AnyNode): string | undefined {
    const value = this.textOf(node).replace(/^file:\/\//, "");
    return value.startsWith(LEVEL) ? posix.relative(FOLDER, value) : undefined;
  }

  textOf(node: AnyNode): string {
    if (!this.#values.has(node)) {
      // A variable may be defined by itself.
      this.#values.set(node, UNKNOWN);
      this.#values.set(node, this.#evaluate(node));
    }
    return this.#values.get(node) as string;
  }

  #evaluate(node: AnyNode): string {
    if (this.isOwnPlace(node)) return OWN_PLACE.get(nameOf(node)) as string;
    switch (node.type) {
      case "Identifier": {
        const value = this.#variables.get(node.name);
        return value ? this.textOf(value) : UNKNOWN;
      }
      case "TemplateLiteral":
        return node.quasis
          .map(
            ({ value }, index) => value.cooked + (node.expressions[index] ? this.textOf(node.expressions[index]) : ""),
          )
          .join("");
      case "BinaryExpression":
        return node.operator === "+" ? this.textOf(node.left) + this.textOf(node.right) : UNKNOWN;
      case "LogicalExpression":
        // A default, as in `process.env.ROOT ?? __dirname`.
        return [node.left, node.right].map((side) => this.textOf(side)).find(isPlace) ?? UNKNOWN;
      case "MemberExpression":
        if (/\.(href|pathname)$/.test(nameOf(node))) return this.textOf(node.object);
        return nameOf(node) === "path.sep" ? "/" : UNKNOWN;
      case "CallExpression":
      case "NewExpression":
        return this.#call(node);
      default:
        return literalOf(node) ?? UNKNOWN;
    }
  }

  #call(node: CallExpression | NewExpression): string {
    const name = calledName(node);
    const values = node.arguments.map((argument) => this.textOf(argument));
    const [first = UNKNOWN, second] = values;
    if (name === "toString" && node.callee.type === "MemberExpression") return this.textOf(node.callee.object);
    if (name === "URL" && second !== undefined && isPlace(second) && !/^(\w+:|\/)/.test(first))
      return posix.join(second.replace(/[^/]*$/, ""), first.replaceAll("%20", " "));
    if (/^(require|import\.meta)\.resolve$/.test(nameOf(node.callee)) && isPath(first) && !isPlace(first))
      return posix.join(FOLDER, first);
    if (!isPlace(first)) return UNKNOWN;
    // A promise's `resolve` takes one argument and gives nothing, so the path counts as used there all the same.
    if (/^(join|resolve)\d*$/.test(name)) return posix.join(...values);
    if (/^dirname\d*$/.test(name)) return posix.dirname(first);
    return KEEPS_PATH.test(name) || name === "URL" ? first : UNKNOWN;
  }
}

function isPlace(value: string): boolean {
  return value.startsWith(LEVEL);
}

/** Takes what a library fills in, as in `:name.txt`, `{{lng}}.json` or `*.sql`, for `UNKNOWN`. */
export function withPlaceholders(path: string): string {
  return path.replace(/\*\*\/|\*|\$?\{+[^}]*\}+|[:%$]\w+|\[\w+\]|<\w+>|__[a-z]+__/g, UNKNOWN).replace(/\0+/g, UNKNOWN);
}
