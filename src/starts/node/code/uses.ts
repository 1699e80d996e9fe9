import { isBuiltin } from "node:module";
import { posix } from "node:path";
import type { AnyNode, Program } from "acorn";
import { isPath } from "../specifiers.ts";
import { OWN_NAME, Paths, UNKNOWN } from "./paths.ts";
import { calledName, literalOf, nameOf, walk } from "./syntax.ts";

/** Something that code needs at run time, and that a bundler does not follow. */
export type RuntimeUse =
  /** From the file's folder. See `UNKNOWN` and `OWN_NAME`. */
  | { kind: "path"; path: string; as: "code" | "data" | "either" }
  | { kind: "package"; specifier: string }
  /** A module whose name is known only at run time. */
  | { kind: "computed" }
  /** As in `require("./text/" + name)`, for which esbuild bundles every match. */
  | { kind: "pattern" };

/** An expression whose meaning depends on where its file is. */
export interface Anchor {
  start: number;
  end: number;
  name: string;
}

const READS = /read|stream|send|stat|exists|copy|open|access/i;
const RUNS = /^(Worker|fork)$/;
const ONLY_LOOKS = /^(log|info|warn|error|debug|basename|relative|createRequire|\w*Error)$/;
const REQUIRES = /^(require|module\.require|require\.main\.require|__require|__non_webpack_require__)$/;
const FOLDER_OR_ABOVE = /^(\.\.(\/|$))*$/;

/** The `require` or `import` of a call with a pattern. Its `name` is the pattern. */
export type PatternCall = Anchor;

export function usesIn(program: Program): { uses: RuntimeUse[]; anchors: Anchor[]; patterns: PatternCall[] } {
  const patterns: PatternCall[] = [];
  const paths = new Paths(program);
  const uses: RuntimeUse[] = [];
  const anchors: Anchor[] = [];
  const anchor = (node: AnyNode): number => anchors.push({ start: node.start, end: node.end, name: nameOf(node) });
  walk(program, (node, path) => {
    const parent = path.at(-2) as AnyNode;
    if (parent?.type === "VariableDeclarator" && parent.id === node) return;
    if (paths.isOwnPlace(node) && !(parent.type === "Property" && parent.shorthand)) anchor(node);
    if (node.type === "Identifier" && node.name === "require" && isRenamed(node, parent))
      uses.push({ kind: "computed" });

    const loaded = loadedBy(node, paths);
    if (loaded !== undefined) {
      const callee = node.type === "CallExpression" ? node.callee : undefined;
      const isSeen = callee === undefined || (nameOf(callee) === "require" && !paths.variable("require"));
      const found = usesOfLoad(loaded, isSeen, paths);
      uses.push(...found);
      if (found[0]?.kind === "pattern" && startsWithPath(loaded))
        patterns.push({
          start: node.start,
          end: callee?.end ?? node.start + "import".length,
          name: paths.textOf(loaded),
        });
      if (callee && /^require(\.resolve)?$/.test(nameOf(callee)) && found[0]?.kind === "path") anchor(callee);
    }
    const own = node.type === "Program" ? undefined : paths.pathOf(node);
    if (own !== undefined) uses.push(...usesOfPath(own, path, paths));
  });
  return { uses, anchors, patterns };
}

/** `const load = require` hides every later call from a bundler. */
function isRenamed(node: AnyNode, parent: AnyNode): boolean {
  if (parent.type === "ConditionalExpression") return parent.test !== node;
  return (
    (parent.type === "VariableDeclarator" && parent.init === node) ||
    (parent.type === "AssignmentExpression" && parent.right === node)
  );
}

/** The argument that names a module, if `node` loads or resolves one. */
function loadedBy(node: AnyNode, paths: Paths): AnyNode | undefined {
  if (node.type === "ImportExpression") return node.source;
  if (node.type !== "CallExpression") return undefined;
  const isRequire = (callee: AnyNode): boolean =>
    REQUIRES.test(nameOf(callee)) ||
    /^(createRequire|eval$)/.test(calledName(paths.variable(nameOf(callee)) ?? callee));
  const { callee } = node;
  const resolves =
    callee.type === "MemberExpression" &&
    calledName(node) === "resolve" &&
    (isRequire(callee.object) || callee.object.type === "MetaProperty");
  return resolves || isRequire(callee) ? node.arguments[0] : undefined;
}

/** `isSeen` says whether a bundler takes the call for an import. */
function usesOfLoad(argument: AnyNode, isSeen: boolean, paths: Paths): RuntimeUse[] {
  if (argument.type === "ConditionalExpression")
    return [argument.consequent, argument.alternate].flatMap((each) => usesOfLoad(each, isSeen, paths));
  // A number is a module of an earlier bundler.
  if (argument.type === "Literal" ? isSeen || typeof argument.value !== "string" : isSeen && literalOf(argument))
    return [];
  const own = paths.pathOf(argument);
  if (own !== undefined) return [{ kind: "path", path: own, as: "code" }];
  const text = paths.textOf(argument);
  if (isPath(text)) {
    if (isSeen && startsWithPath(argument)) return [{ kind: "pattern" }];
    return text.startsWith("/") ? [] : [{ kind: "path", path: posix.normalize(text), as: "code" }];
  }
  if (isBuiltin(text) || text.startsWith("node:")) return [];
  const isNamed = /^(@[^/\0]+\/)?[^/\0@][^/\0]*(\/|$)/.test(text);
  return [isNamed ? { kind: "package", specifier: text.split(UNKNOWN)[0] as string } : { kind: "computed" }];
}

function startsWithPath(node: AnyNode): boolean {
  if (node.type === "BinaryExpression") return startsWithPath(node.left);
  return isPath((node.type === "TemplateLiteral" ? node.quasis[0]?.value.raw : literalOf(node)) ?? "");
}

/** Nothing for a part of a longer path, or for one that is only compared or printed. */
function usesOfPath(own: string, path: readonly AnyNode[], paths: Paths): RuntimeUse[] {
  const [node, parent, above] = [-1, -2, -3].map((index) => path.at(index)) as [AnyNode, AnyNode, AnyNode];
  const isPart = paths.pathOf(parent) !== undefined || (calledName(above) === "toString" && paths.pathOf(above));
  if (isPart || loadedBy(parent, paths) === node) return [];
  const consumer = calledName(parent);
  const isLoaded = calledName(node) === "resolve" && loadedBy(node, paths) !== undefined;
  if (RUNS.test(consumer) || (parent.type === "Property" && nameOf(parent.key) === "filename" && own === OWN_NAME))
    return [{ kind: "path", path: own, as: "code" }];
  if (own === OWN_NAME || ONLY_LOOKS.test(consumer) || /^(Binary|Unary)Expression$/.test(parent.type)) return [];
  // The uses of the variable say more.
  const isVariable = parent.type === "VariableDeclarator" && paths.variable(nameOf(parent.id)) === node;
  const isExported = path.at(-4)?.type === "ExportNamedDeclaration";
  if (isVariable && !isExported && FOLDER_OR_ABOVE.test(own)) return [];
  return [{ kind: "path", path: own, as: READS.test(consumer) ? "data" : isLoaded ? "code" : "either" }];
}
