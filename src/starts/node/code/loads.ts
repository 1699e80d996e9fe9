import type { AnyNode, Program } from "acorn";
import { calledName, literalOf, nameOf, walk } from "./syntax.ts";

/** An import or a `require` of a fixed name. */
export interface Load {
  specifier: string;
  /** Whenever the file is loaded; only in a function or a branch; or where a failure is caught. */
  when: "always" | "sometimes" | "caught";
}

const BRANCH = /Function|^(If|Switch)Statement$|^(Conditional|Logical)Expression$|^(CatchClause|PropertyDefinition)$/;

export function loadsIn(program: Program): Load[] {
  const loads: Load[] = [];
  walk(program, (node, path) => {
    const isRequire = node.type === "CallExpression" && nameOf(node.callee) === "require";
    const specifier = literalOf(isRequire ? node.arguments[0] : "source" in node ? node.source : undefined);
    if (specifier !== undefined) loads.push({ specifier, when: whenOf(path) });
  });
  return loads;
}

function whenOf(path: readonly AnyNode[]): Load["when"] {
  const catches = (node: AnyNode, index: number): boolean =>
    (node.type === "TryStatement" && node.block === path[index + 1]) ||
    (node.type === "CallExpression" && node.callee === path[index + 1] && calledName(node) === "catch");
  if (path.some(catches)) return "caught";
  return path.some(({ type }) => BRANCH.test(type)) ? "sometimes" : "always";
}
