import type { BinaryOperator } from "./operators.ts";
import type { HclNode } from "./parse.ts";
import { childOf, childrenOf, expressionsOf, STEPS } from "./syntax.ts";
import { templateParts } from "./template.ts";

type Scalar = null | boolean | number | string;

/**
 * An expression as HCL groups it, which is not always how the grammar does. Two evaluators give it a value:
 * import/before-plan has only the files, and evaluate/after-plan has a plan as well.
 */
export type Expression = { source: string } & (
  | { kind: "literal"; value: Scalar }
  | { kind: "variable"; name: string }
  | { kind: "template"; parts: Expression[] }
  | { kind: "directives"; inputs: Expression[] }
  | { kind: "tuple"; items: Expression[] }
  | { kind: "object"; members: [key: Expression, value: Expression][] }
  | { kind: "index"; collection: Expression; key: Expression }
  | { kind: "splat"; collection: Expression; keys: Expression[] }
  | { kind: "operation"; operator: BinaryOperator; left: Expression; right: Expression }
  | { kind: "conditional"; test: Expression; yes: Expression; no: Expression }
  | { kind: "call"; name: string; args: Expression[]; spreadsLast: boolean }
  | For
);

export interface For {
  kind: "for";
  names: { key: string; value: string };
  collection: Expression;
  condition: Expression;
  /** A tuple's item, or an object's key and value. */
  results: Expression[];
  makes: "tuple" | "object" | "groups";
}

export function readExpression(node: HclNode): Expression {
  const source = node.text;
  switch (node.type) {
    case "expression":
      return readTerm(node.children);
    case "unary_operation":
    case "binary_operation":
      return readOperation(node);
    case "numeric_lit":
      return literal(Number(source));
    case "bool_lit":
    case "null_lit":
      return literal(JSON.parse(source));
    case "variable_expr":
      return { kind: "variable", source, name: source };
    case "string_lit":
    case "quoted_template":
    case "heredoc_template":
      return readTemplate(node, source);
    case "tuple":
      return { kind: "tuple", source, items: operandsOf(node) };
    case "object":
      return { kind: "object", source, members: childrenOf(node, "object_elem").map(readMember) };
    case "conditional":
      return readConditional(expressionsOf(node));
    case "function_call": {
      const list = childOf(node, "function_arguments");
      const spreadsLast = childOf(list, "ellipsis") !== undefined;
      return { kind: "call", source, name: node.firstChild?.text ?? "", args: operandsOf(list), spreadsLast };
    }
    case "for_tuple_expr":
    case "for_object_expr":
      return readFor(node);
    default:
      return readExpression(node.firstNamedChild as HclNode);
  }
}

/** The attributes of the type `object(shape)`. */
export function attributeTypes(shape: Expression | undefined): Map<string, Expression> {
  return new Map(shape?.kind === "object" ? shape.members.map(([key, type]) => [key.source, type]) : []);
}

const literal = (value: Scalar): Expression => ({ kind: "literal", source: `${value}`, value });
const operandsOf = (node: HclNode | undefined): Expression[] => expressionsOf(node).map(readExpression);

/** Reads `-x` as `0 - x`, and `!x` as `x ? false : true`. */
function readOperation({ children, text: source }: HclNode): Expression {
  const at = children.findIndex(({ isNamed, type }) => !isNamed && type !== "(" && type !== ")");
  const operator = children[at]?.type as BinaryOperator | "!";
  const right = readTerm(children.slice(at + 1));
  if (operator === "!") return { kind: "conditional", source, test: right, yes: literal(false), no: literal(true) };
  return { kind: "operation", source, operator, left: at === 0 ? literal(0) : readTerm(children.slice(0, at)), right };
}

/** The grammar lays a term, its parentheses and its `.name`, `[key]` and `[*]` steps side by side. */
function readTerm(nodes: readonly HclNode[]): Expression {
  const [head, ...steps] = nodes.filter(({ isNamed, type }) => isNamed && type !== "comment");
  return steps.reduce(addStep, readExpression(head as HclNode));
}

function addStep(collection: Expression, step: HclNode): Expression {
  const source = collection.source + step.text;
  if (step.type !== "splat") return { kind: "index", source, collection, key: keyOf(step) };
  const steps = step.firstNamedChild?.namedChildren.filter(({ type }) => STEPS.has(type)) ?? [];
  // After the older `.*`, an index in brackets picks from the result and not from each item.
  const end = childOf(step, "attr_splat") ? steps.findIndex((inner) => childOf(inner, "new_index")) : -1;
  const after = end === -1 ? [] : steps.splice(end);
  return after.reduce(addStep, { kind: "splat", source, collection, keys: steps.map(keyOf) });
}

/** Of `[key]`, `.name` or `.0`. */
function keyOf(step: HclNode): Expression {
  return operandsOf(childOf(step, "new_index"))[0] ?? literal(step.text.slice(1).trim());
}

/** The grammar groups `a ? b : c ? d : e` from the left, and HCL from the right. */
function readConditional(chain: readonly HclNode[]): Expression {
  const inner = childOf(chain[0], "conditional");
  if (inner) return readConditional([...expressionsOf(inner), ...chain.slice(1)]);
  const [test, yes] = chain.slice(0, 2).map(readExpression) as [Expression, Expression?];
  const source = chain.map(({ text }) => text).join(" ");
  return yes ? { kind: "conditional", source, test, yes, no: readConditional(chain.slice(2)) } : test;
}

/** A lone interpolation, as in `"${list}"`, keeps its type. */
function readTemplate(node: HclNode, source: string): Expression {
  const parts = templateParts(node)?.map((part) => (typeof part === "string" ? literal(part) : readExpression(part)));
  if (!parts) return { kind: "directives", source, inputs: node.descendantsOfType("expression").map(readExpression) };
  return parts.length > 1 ? { kind: "template", source, parts } : (parts[0] ?? literal(""));
}

/** A bare name is the key itself, but one in parentheses is a variable. */
function readMember(member: HclNode): [Expression, Expression] {
  const [key, value] = operandsOf(member) as [Expression, Expression];
  return [key.kind === "variable" && member.text.startsWith(key.name) ? literal(key.name) : key, value];
}

function readFor(node: HclNode): Expression {
  const intro = childOf(node, "for_intro");
  const names = childrenOf(intro, "identifier").map(({ text }) => text);
  return {
    kind: "for",
    source: node.text,
    names: { key: names.at(-2) ?? "", value: names.at(-1) ?? "" },
    collection: operandsOf(intro)[0] as Expression,
    condition: operandsOf(childOf(node, "for_cond"))[0] ?? literal(true),
    results: operandsOf(node),
    makes: node.type === "for_tuple_expr" ? "tuple" : childOf(node, "ellipsis") ? "groups" : "object",
  };
}
