import { isDeepStrictEqual } from "node:util";
import { type Expression, type For, readExpression } from "../../hcl/expression.ts";
import { type BinaryOperator, ON_NUMBERS } from "../../hcl/operators.ts";
import type { HclNode } from "../../hcl/parse.ts";
import { callFunction } from "./functions.ts";
import {
  derivedFrom,
  entriesOf,
  Hidden,
  hiddenIn,
  type Mapping,
  member,
  oneOf,
  UNREADABLE,
  type Value,
} from "./values.ts";

/** Gives the value of a name such as `var` or `aws_subnet`. */
export type Scope = (name: string) => Value;

export function extendScope(scope: Scope, names: Mapping): Scope {
  return (name) => (Object.hasOwn(names, name) ? names[name] : scope(name));
}

/** As much of an expression's value as a plan lets us know, and for the rest, what it waits for. */
export function evaluate(node: HclNode | undefined, scope: Scope): Value {
  return node ? evaluateExpression(readExpression(node), scope) : UNREADABLE;
}

/** Runs `each` for the members of a collection; for a hidden one, once, to learn what the result depends on. */
export function iterate(collection: Value, each: (key: Value, value: Value) => Value[]): Value[] | Hidden | undefined {
  if (collection instanceof Hidden) return oneOf(collection, [], each(collection, collection));
  return collection === undefined ? undefined : entriesOf(collection).flatMap(([key, value]) => each(key, value));
}

export function evaluateExpression(expression: Expression, scope: Scope): Value {
  const read = (part: Expression): Value => evaluateExpression(part, scope);
  const pick = (from: Value, key: Expression): Value => (from === undefined ? undefined : member(from, read(key)));
  switch (expression.kind) {
    case "literal":
      return expression.value;
    case "variable":
      return scope(expression.name);
    case "template":
      return concatenate(expression.parts.map(read));
    case "directives":
      // The names that a `for` directive binds are in no scope, and evaluate to an error that adds nothing.
      return derivedFrom(...expression.inputs.map(read));
    case "tuple":
      return expression.items.map(read);
    case "object":
      return toMapping(expression.members.map((pair) => pair.map(read)));
    case "index":
      return pick(read(expression.collection), expression.key);
    case "splat": {
      const whole = read(expression.collection);
      if (whole === undefined || whole instanceof Hidden) return whole;
      const items = Array.isArray(whole) ? whole : whole === null ? [] : [whole];
      return items.map((item) => expression.keys.reduce(pick, item));
    }
    case "operation":
      return applyBinary(expression.operator, read(expression.left), read(expression.right));
    case "conditional": {
      const test = read(expression.test);
      if (test instanceof Hidden) return oneOf(test, read(expression.yes), read(expression.no));
      return test === undefined ? undefined : read(isTrue(test) ? expression.yes : expression.no);
    }
    case "call": {
      const args = expression.args.map(read);
      const last = args.at(-1);
      const spreads = expression.spreadsLast && Array.isArray(last);
      return callFunction(expression.name, spreads ? [...args.slice(0, -1), ...last] : args);
    }
    case "for":
      return evaluateFor(expression, scope);
  }
}

/** A variable that was set on the command line may be the string "true". */
function isTrue(value: Value): boolean {
  return value === true || value === "true";
}

function applyBinary(operator: BinaryOperator, left: Value, right: Value): Value {
  const operands = [left, right];
  const present = operands.filter((operand) => operand !== undefined && !(operand instanceof Hidden));
  if (operator === "||" && present.some(isTrue)) return true;
  if (operator === "&&" && !present.every(isTrue)) return false;
  if (operands.includes(undefined)) return undefined;
  if (present.length < 2) return derivedFrom(left, right);
  if (operator === "||" || operator === "&&") return operator === "&&";
  if (operator === "==" || operator === "!=") {
    // A list of unknown values is known not to be null.
    if (operands.includes(null)) return (left === right) === (operator === "==");
    if (hiddenIn(operands).length > 0) return derivedFrom(left, right);
    const isEqual = typeof left === "object" ? isDeepStrictEqual(left, right) : String(left) === String(right);
    return isEqual === (operator === "==");
  }
  return ON_NUMBERS[operator](Number(left), Number(right));
}

function concatenate(parts: Value[]): Value {
  if (parts.includes(undefined)) return undefined;
  return parts.some((part) => typeof part === "object") ? derivedFrom(...parts) : parts.join("");
}

function toMapping(pairs: Value[][]): Value {
  return pairs.some(([key]) => key instanceof Hidden) ? derivedFrom(pairs) : Object.fromEntries(pairs);
}

function evaluateFor({ names, collection, condition, results, makes }: For, scope: Scope): Value {
  const undecided: Hidden[] = [];
  const rows = iterate(evaluateExpression(collection, scope), (key, value) => {
    const inner = extendScope(scope, { [names.key]: key, [names.value]: value });
    const isKept = evaluateExpression(condition, inner);
    if (isKept instanceof Hidden) undecided.push(isKept);
    else if (!isTrue(isKept)) return [];
    return [results.map((result) => evaluateExpression(result, inner))];
  });
  if (undecided.length > 0) return oneOf(derivedFrom(undecided), [], rows);
  if (!Array.isArray(rows)) return rows;
  if (makes === "tuple") return rows.map((row) => member(row, 0));
  return makes === "groups" ? derivedFrom(rows) : toMapping(rows as Value[][]);
}
