import { posix } from "node:path";
import type { AnyNode, Program } from "acorn";
import { Paths, UNKNOWN } from "./paths.ts";
import { calledName, nameOf, walk } from "./syntax.ts";

const TASK_ROOT = "/var/task";
const READS = /^(readFile|readdir|createReadStream)(Sync)?$/;

function evaluatorOf(paths: Paths): (node: AnyNode) => string {
  const open = new Set<AnyNode>();
  const textOf = (node: AnyNode): string => {
    // A variable may be defined by itself.
    if (open.has(node)) return UNKNOWN;
    open.add(node);
    const text = evaluate(node);
    open.delete(node);
    return text;
  };
  const evaluate = (node: AnyNode): string => {
    const value = node.type === "Identifier" ? paths.variable(node.name) : undefined;
    if (value) return textOf(value);
    if (nameOf(node) === "process.env.LAMBDA_TASK_ROOT") return TASK_ROOT;
    if (node.type === "LogicalExpression")
      return [node.left, node.right].map(textOf).find(isInTaskRoot) ?? paths.textOf(node.right);
    if (node.type === "BinaryExpression" && node.operator === "+") return textOf(node.left) + textOf(node.right);
    if (node.type === "TemplateLiteral") {
      const values = node.expressions.map(textOf);
      return node.quasis.map(({ value: { cooked } }, index) => cooked + (values[index] ?? "")).join("");
    }
    if (node.type !== "CallExpression") return paths.textOf(node);
    if (nameOf(node.callee) === "process.cwd") return TASK_ROOT;
    const joins = /^(path\.)?(join|resolve)$/.test(nameOf(node.callee));
    return joins ? posix.join(...node.arguments.map(textOf)) : UNKNOWN;
  };
  return textOf;
}

/**
 * The paths that code reads from the working folder, which on Lambda is the root of the zip. Each starts with a fixed
 * name, and may go on with `UNKNOWN`.
 */
export function workingPathsIn(program: Program): string[] {
  const textOf = evaluatorOf(new Paths(program));
  const found = new Set<string>();
  walk(program, (node, above) => {
    if (!/^(Call|Binary)Expression$|Literal$/.test(node.type)) return;
    const read = node.type === "CallExpression" && READS.test(calledName(node)) ? node.arguments[0] : undefined;
    const text = textOf(read ?? node);
    // Only the whole of a path counts, and not each of its beginnings.
    if (!read && (!isInTaskRoot(text) || isInTaskRoot(textOf(above.at(-2) as AnyNode)))) return;
    const path = posix.normalize(text.replace(`${TASK_ROOT}/`, ""));
    if (/^[^/\0]+(\/|$)/.test(path) && !/^(\.\.?|node_modules)(\/|$)/.test(path)) found.add(path);
  });
  return [...found];
}

/**
 * Every whole text in the code that could be a path from the working folder, wherever it goes: a library may open it.
 * Only the disk can tell which of them are.
 */
export function namedPathsIn(program: Program): string[] {
  const textOf = evaluatorOf(new Paths(program));
  const isText = (node: AnyNode): boolean =>
    /Literal$/.test(node.type) ||
    (node.type === "BinaryExpression" && node.operator === "+") ||
    /^(join|resolve)$/.test(calledName(node));
  const found = new Set<string>();
  walk(program, (node, above) => {
    const parent = above.at(-2);
    if (parent === undefined || !isText(node)) return;
    const isPart = isText(parent) && textOf(parent) !== UNKNOWN;
    // A module's name, or a word that is only compared or looked up.
    const isNoPath =
      /^(Import|Export|SwitchCase|Member)/.test(parent.type) ||
      (parent.type === "BinaryExpression" && parent.operator !== "+") ||
      (parent.type === "Property" && parent.key === node) ||
      /^(require|URL)$/.test(calledName(parent));
    const text = textOf(node).replace(`${TASK_ROOT}/`, "./");
    if (!isPart && !isNoPath && /^(\.\/)?[\w*@][^\n]*$/.test(text)) found.add(text);
  });
  return [...found];
}

function isInTaskRoot(text: string): boolean {
  return `${text}/`.startsWith(`${TASK_ROOT}/`);
}
