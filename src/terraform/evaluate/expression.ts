import type { HclNode } from "../hcl/parse.ts";
import { unescapeText } from "../plan/address.ts";
import { callFunction } from "./functions.ts";
import { applyBinary, applyUnary, BINARY_OPERATORS, isTrue } from "./operators.ts";
import { derivedFrom, entriesOf, Hidden, type Mapping, member, oneOf, UNREADABLE, type Value } from "./value.ts";

/** Gives the value of a name such as `var` or `aws_subnet`. */
export type Scope = (name: string) => Value;

export function extendScope(scope: Scope, names: Mapping): Scope {
  return (name) => (Object.hasOwn(names, name) ? names[name] : scope(name));
}

/** As much of an expression's value as a plan lets us know, and for the rest, what it waits for. */
export function evaluate(expression: HclNode | undefined, scope: Scope): Value {
  return expression ? evaluateTokens(tokensOf(expression), scope, 0) : UNREADABLE;
}

/** Runs `each` for the members of a collection; for a hidden one, once, to learn what the result depends on. */
export function iterate(collection: Value, each: (key: Value, value: Value) => Value[]): Value[] | Hidden | undefined {
  if (collection instanceof Hidden) return oneOf(collection, [], each(collection, collection));
  return collection === undefined ? undefined : entriesOf(collection).flatMap(([key, value]) => each(key, value));
}

/** The grammar may hang a trailing `.name` on a whole operation, so operations are flattened and grouped anew. */
function tokensOf(node: HclNode): HclNode[] {
  return node.children.flatMap((child) => {
    if (child.type.endsWith("operation")) return tokensOf(child);
    return child.type === "comment" || child.type === "(" || child.type === ")" ? [] : child;
  });
}

function evaluateTokens(tokens: readonly HclNode[], scope: Scope, level: number): Value {
  const [first, ...rest] = tokens;
  if (first === undefined) return UNREADABLE;
  const operators = BINARY_OPERATORS[level];
  if (operators === undefined) {
    if (!first.isNamed) return applyUnary(first.type, evaluateTokens(rest, scope, level));
    return traverse(evaluateTerm(first, scope), rest, scope);
  }
  const at = tokens.findLastIndex(({ type }, index) => operators.includes(type) && tokens[index - 1]?.isNamed);
  if (at === -1) return evaluateTokens(tokens, scope, level + 1);
  return applyBinary(
    (tokens[at] as HclNode).type,
    evaluateTokens(tokens.slice(0, at), scope, level),
    evaluateTokens(tokens.slice(at + 1), scope, level + 1),
  );
}

function traverse(value: Value, [step, ...rest]: readonly HclNode[], scope: Scope): Value {
  if (step === undefined || value === undefined) return value;
  const inner = step.firstNamedChild as HclNode;
  if (step.type === "splat") {
    if (value instanceof Hidden) return value;
    const items = Array.isArray(value) ? value : value === null ? [] : [value];
    const mapped = items.map((item) => traverse(item, inner.namedChildren, scope));
    return traverse(mapped, rest, scope);
  }
  if (step.type === "get_attr") return traverse(member(value, inner.text), rest, scope);
  const key = inner.type === "legacy_index" ? inner.text.slice(1) : evaluate(childrenOf(inner)[0], scope);
  return traverse(member(value, key), rest, scope);
}

export function childrenOf(node: HclNode | undefined, type = "expression"): HclNode[] {
  return node?.namedChildren.filter((child) => child.type === type) ?? [];
}

function evaluateTerm(node: HclNode, scope: Scope): Value {
  const inner = node.firstNamedChild as HclNode;
  const evaluateAll = (parent: HclNode | undefined): Value[] => childrenOf(parent).map((part) => evaluate(part, scope));
  switch (node.type) {
    case "expression":
      return evaluate(node, scope);
    case "variable_expr":
      return scope(node.text);
    case "literal_value":
      if (inner.type === "string_lit") return unescapeText(inner.text.slice(1, -1));
      return inner.type === "numeric_lit" ? Number(inner.text) : JSON.parse(inner.text);
    case "template_expr":
      return evaluateTemplate(inner, scope);
    case "collection_value":
      return inner.type === "tuple" ? evaluateAll(inner) : evaluateObject(inner, scope);
    case "for_expr":
      return evaluateFor(inner, scope);
    case "function_call": {
      const [list] = childrenOf(node, "function_arguments");
      const args = evaluateAll(list);
      const last = args.at(-1);
      const spreads = childrenOf(list, "ellipsis").length > 0 && Array.isArray(last);
      return callFunction(inner.text, spreads ? [...args.slice(0, -1), ...last] : args);
    }
    case "conditional": {
      const [condition, yes, no] = childrenOf(node);
      const test = evaluate(condition, scope);
      if (test instanceof Hidden) return oneOf(test, evaluate(yes, scope), evaluate(no, scope));
      return test === undefined ? undefined : evaluate(isTrue(test) ? yes : no, scope);
    }
    default:
      return UNREADABLE;
  }
}

function evaluateTemplate(template: HclNode, scope: Scope): Value {
  const interpolations = childrenOf(template, "template_interpolation");
  if (template.type !== "quoted_template" || childrenOf(template, "template_directive").length > 0) {
    // The names that a `for` directive binds are in no scope, and evaluate to an error that adds nothing.
    return derivedFrom(...template.descendantsOfType("expression").map((part) => evaluate(part, scope)));
  }
  const values = interpolations.map((part) => evaluate(childrenOf(part)[0], scope));
  if (template.text === `"${interpolations[0]?.text}"`) return values[0];
  if (values.includes(undefined)) return undefined;
  if (values.some((value) => typeof value === "object")) return derivedFrom(...values);
  const between = (from = template.startIndex + 1, to = template.endIndex - 1): string =>
    unescapeText(template.text.slice(from - template.startIndex, to - template.startIndex));
  return [...values, ""]
    .map((value, index) => `${between(interpolations[index - 1]?.endIndex, interpolations[index]?.startIndex)}${value}`)
    .join("");
}

function evaluateObject(object: HclNode, scope: Scope): Value {
  return toMapping(
    childrenOf(object, "object_elem").map((element) => {
      const [key, value] = childrenOf(element);
      const isName = key?.childCount === 1 && key.firstChild?.type === "variable_expr";
      return [isName ? key.text : evaluate(key, scope), evaluate(value, scope)];
    }),
  );
}

function toMapping(pairs: Value[][]): Value {
  return pairs.some(([key]) => key instanceof Hidden) ? derivedFrom(pairs) : Object.fromEntries(pairs);
}

function evaluateFor(node: HclNode, scope: Scope): Value {
  const [intro] = childrenOf(node, "for_intro");
  const [valueName = "", keyName = ""] = childrenOf(intro, "identifier")
    .map(({ text }) => text)
    .reverse();
  const [condition] = childrenOf(childrenOf(node, "for_cond")[0]);
  const undecided: Hidden[] = [];
  const rows = iterate(evaluate(childrenOf(intro)[0], scope), (key, value) => {
    const inner = extendScope(scope, { [keyName]: key, [valueName]: value });
    const isKept = condition ? evaluate(condition, inner) : true;
    if (isKept instanceof Hidden) undecided.push(isKept);
    else if (!isTrue(isKept)) return [];
    return [childrenOf(node).map((part) => evaluate(part, inner))];
  });
  if (undecided.length > 0) return oneOf(derivedFrom(undecided), [], rows);
  if (!Array.isArray(rows)) return rows;
  if (node.type === "for_tuple_expr") return rows.map((row) => member(row, 0));
  return childrenOf(node, "ellipsis").length > 0 ? derivedFrom(rows) : toMapping(rows as Value[][]);
}
