import { childOf, childrenOf, expressionsOf, isResourcePrefix, STEPS } from "./nodes.ts";
import type { HclNode } from "./parse.ts";
import { type TemplateToken, templateTokens } from "./template.ts";

type Scalar = null | boolean | number | string;

export type BinaryOperator = "||" | "&&" | "==" | "!=" | "<" | "<=" | ">" | ">=" | "+" | "-" | "*" | "/" | "%";

/** An expression as HCL groups it, which is not always how the grammar does. */
export type Expression =
  | { kind: "literal"; value: Scalar }
  | { kind: "variable"; name: string }
  | { kind: "template"; parts: Expression[] }
  | { kind: "tuple"; items: Expression[] }
  | { kind: "object"; members: [key: Expression, value: Expression][] }
  | { kind: "index"; collection: Expression; key: Expression }
  | { kind: "splat"; collection: Expression; keys: Expression[] }
  | { kind: "operation"; operator: BinaryOperator; left: Expression; right: Expression }
  | { kind: "conditional"; test: Expression; yes: Expression; no: Expression }
  | { kind: "call"; name: string; args: Expression[]; spreadsLast: boolean }
  | For;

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
  switch (node.type) {
    case "expression":
      return readTerm(node.children);
    case "unary_operation":
    case "binary_operation":
      return readOperation(node);
    case "numeric_lit":
      return literal(Number(node.text));
    case "bool_lit":
    case "null_lit":
      return literal(JSON.parse(node.text));
    case "variable_expr":
      return { kind: "variable", name: node.text };
    case "string_lit":
    case "quoted_template":
    case "heredoc_template":
      return readTemplate(node);
    case "tuple":
      return { kind: "tuple", items: operandsOf(node) };
    case "object":
      return { kind: "object", members: childrenOf(node, "object_elem").map(readMember) };
    case "conditional":
      return readConditional(expressionsOf(node));
    case "function_call": {
      const list = childOf(node, "function_arguments");
      const spreadsLast = childOf(list, "ellipsis") !== undefined;
      return { kind: "call", name: node.firstChild?.text ?? "", args: operandsOf(list), spreadsLast };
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
  const members = shape?.kind === "object" ? shape.members : [];
  return new Map(members.flatMap(([key, type]) => (key.kind === "literal" ? [[`${key.value}`, type]] : [])));
}

const literal = (value: Scalar): Expression => ({ kind: "literal", value });
const operandsOf = (node: HclNode | undefined): Expression[] => expressionsOf(node).map(readExpression);

/** Reads `-x` as `0 - x`, and `!x` as `x ? false : true`. */
function readOperation({ children }: HclNode): Expression {
  const at = children.findIndex(({ isNamed, type }) => !isNamed && type !== "(" && type !== ")");
  const operator = children[at]?.type as BinaryOperator | "!";
  const right = readTerm(children.slice(at + 1));
  if (operator === "!") return { kind: "conditional", test: right, yes: literal(false), no: literal(true) };
  return { kind: "operation", operator, left: at === 0 ? literal(0) : readTerm(children.slice(0, at)), right };
}

/** The grammar lays a term, its parentheses and its `.name`, `[key]` and `[*]` steps side by side. */
function readTerm(nodes: readonly HclNode[]): Expression {
  const [head, ...steps] = nodes.filter(({ isNamed, type }) => isNamed && type !== "comment");
  if (head && steps[0] && isResourcePrefix(head))
    return steps.slice(1).reduce(addStep, { kind: "variable", name: steps[0].text.slice(1).trim() });
  return steps.reduce(addStep, readExpression(head as HclNode));
}

function addStep(collection: Expression, step: HclNode): Expression {
  if (step.type !== "splat") return { kind: "index", collection, key: keyOf(step) };
  const steps = step.firstNamedChild?.namedChildren.filter(({ type }) => STEPS.has(type)) ?? [];
  // After the older `.*`, an index in brackets picks from the result and not from each item.
  const end = childOf(step, "attr_splat") ? steps.findIndex((inner) => childOf(inner, "new_index")) : -1;
  const after = end === -1 ? [] : steps.splice(end);
  return after.reduce(addStep, { kind: "splat", collection, keys: steps.map(keyOf) });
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
  return yes ? { kind: "conditional", test, yes, no: readConditional(chain.slice(2)) } : test;
}

/** A lone interpolation, as in `"${list}"`, keeps its type. */
function readTemplate(node: HclNode): Expression {
  const tokens = templateTokens(node);
  const [first = ""] = tokens;
  if (tokens.length > 1) return readSection(tokens).body;
  return typeof first === "string" ? literal(first) : (operandsOf(first)[0] ?? literal(""));
}

/** Takes `tokens` up to the `else`, `endif` or `endfor` that closes them. Reads `%{ for }` as a `join`. */
function readSection(tokens: TemplateToken[]): { body: Expression; closer?: string } {
  const parts: Expression[] = [];
  const body: Expression = { kind: "template", parts };
  for (let token = tokens.shift(); token !== undefined; token = tokens.shift()) {
    if (typeof token === "string") parts.push(literal(token));
    else if (token.type === "template_interpolation") parts.push(...operandsOf(token));
    else if (token.type === "template_if_intro") {
      const { body: yes, closer } = readSection(tokens);
      const no = closer === "template_else_intro" ? readSection(tokens).body : literal("");
      parts.push({ kind: "conditional", test: operandsOf(token)[0] as Expression, yes, no });
    } else if (token.type === "template_for_start") {
      const items: For = { ...readLoop(token), results: [readSection(tokens).body], makes: "tuple" };
      parts.push({ kind: "call", name: "join", args: [literal(""), items], spreadsLast: false });
    } else return { body, closer: token.type };
  }
  return { body };
}

/** A bare name is the key itself, but one in parentheses is a variable. */
function readMember(member: HclNode): [Expression, Expression] {
  const [key, value] = operandsOf(member) as [Expression, Expression];
  return [key.kind === "variable" && member.text.startsWith(key.name) ? literal(key.name) : key, value];
}

function readFor(node: HclNode): For {
  return {
    ...readLoop(childOf(node, "for_intro"), operandsOf(childOf(node, "for_cond"))[0]),
    results: operandsOf(node),
    makes: node.type === "for_tuple_expr" ? "tuple" : childOf(node, "ellipsis") ? "groups" : "object",
  };
}

/** From `for key, value in collection`. */
function readLoop(intro: HclNode | undefined, condition = literal(true)): Omit<For, "results" | "makes"> {
  const names = childrenOf(intro, "identifier").map(({ text }) => text);
  const collection = operandsOf(intro)[0] as Expression;
  return { kind: "for", names: { key: names.at(-2) ?? "", value: names.at(-1) ?? "" }, collection, condition };
}
