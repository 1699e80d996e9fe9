import { type BinaryOperator, type Expression, type For, readExpression } from "../syntax/expression.ts";
import type { HclNode } from "../syntax/parse.ts";
import { asBoolean, asList, asNumber, asText, identityOf, notEvaluated, orUnknown } from "./convert.ts";
import { callFunction, type Functions } from "./functions.ts";
import { iterate, select, splat } from "./members.ts";
import { unify } from "./unify.ts";
import { derivedFrom, oneOf } from "./unknowns.ts";
import { Invalid, membersOf, plain, symbolOf, Unknown, type Value } from "./values.ts";

/** What init, which has only the files, and check, which has a plan, each give the evaluator. */
export interface Environment {
  /** The value of a name such as `var` or `aws_subnet`. */
  lookUp(name: string): Value;
  /** Beyond the built-in ones. */
  functions: Functions;
}

export const CONSTANTS: Environment = { lookUp: (name) => new Unknown(`${name} is not a constant`), functions: {} };

export function bind({ lookUp, functions }: Environment, names: Readonly<Record<string, Value>>): Environment {
  return { lookUp: (name) => (Object.hasOwn(names, name) ? (names[name] as Value) : lookUp(name)), functions };
}

/** Never fails: whatever cannot be worked out is an `Unknown` that says why, and what it depends on. */
export function evaluate(node: HclNode, environment: Environment): Value {
  return evaluateExpression(readExpression(node), environment);
}

export function evaluateExpression(expression: Expression, environment: Environment): Value {
  const read = (part: Expression): Value => evaluateExpression(part, environment);
  switch (expression.kind) {
    case "literal":
      return expression.value;
    case "variable":
      return environment.lookUp(expression.name);
    case "template":
      return concatenate(expression.parts.map(read));
    case "tuple":
      return expression.items.map(read);
    case "object":
      return toMap(expression.members.map((member) => member.map(read)));
    case "index":
      return select(read(expression.collection), read(expression.key));
    case "splat":
      return splat(read(expression.collection), expression.keys.map(read));
    case "operation": {
      const [a, b] = [read(expression.left), read(expression.right)];
      const areWrittenOut = [expression.left, expression.right].every(isWrittenOut);
      const { operator } = expression;
      const compare = (): boolean => areEqual(a, b, areWrittenOut) === (operator === "==");
      return compute(
        operator,
        [a, b],
        operator === "==" || operator === "!=" ? compare : () => OPERATORS[operator](a, b),
      );
    }
    case "conditional": {
      const test = decide(read(expression.test));
      if (test instanceof Unknown) return oneOf(test, [read(expression.yes), read(expression.no)]);
      const [taken, other] = test ? [expression.yes, expression.no] : [expression.no, expression.yes];
      const value = read(taken);
      // Only a number, a boolean or a collection can be converted to the other side's type.
      if (typeof value === "string" || (typeof value === "object" && membersOf(value).length === 0)) return value;
      return compute("condition", [value], () => unify([value, read(other)])[0] ?? null);
    }
    case "call": {
      const { name, spreadsLast } = expression;
      const args = expression.args.map(read);
      return compute(name, args, () => {
        const all = spreadsLast ? [...args.slice(0, -1), ...asList(args.at(-1) ?? null)] : args;
        return callFunction(name, all, environment.functions);
      });
    }
    case "for":
      return evaluateFor(expression, environment);
  }
}

/** If `work` needs a value that is not at hand, its result is unknown, and depends on all of `inputs`. */
function compute<T extends Value>(name: string, inputs: Value[], work: () => T): T | Unknown {
  const outcome = orUnknown(() => ({ value: work() }));
  return outcome instanceof Unknown ? derivedFrom(inputs, outcome, `<${name} of ${symbolOf(inputs)}>`) : outcome.value;
}

function decide(condition: Value): boolean | Unknown {
  return orUnknown(() => asBoolean(condition));
}

const OPERATORS: Readonly<Record<Exclude<BinaryOperator, "==" | "!=">, (a: Value, b: Value) => Value>> = {
  "&&": (a, b) => decide(b) !== false && asBoolean(a) && asBoolean(b),
  "||": (a, b) => decide(b) === true || asBoolean(a) || asBoolean(b),
  "<": (a, b) => asNumber(a) < asNumber(b),
  "<=": (a, b) => asNumber(a) <= asNumber(b),
  ">": (a, b) => asNumber(a) > asNumber(b),
  ">=": (a, b) => asNumber(a) >= asNumber(b),
  "+": exactly((a, b) => a + b),
  "-": exactly((a, b) => a - b),
  "*": exactly((a, b) => a * b),
  "/": exactly((a, b) => a / b),
  "%": exactly((a, b) => a % b),
};

/** Terraform's numbers have 512 bits, so a result that ours would have to round is not known. */
function exactly(work: (a: number, b: number) => number): (a: Value, b: Value) => number {
  return (a, b) => {
    const numbers = [asNumber(a), asNumber(b)] as const;
    const result = work(...numbers);
    if ([...numbers, result].every((number) => Number.isSafeInteger(number * 1024))) return result || 0;
    throw notEvaluated("arithmetic that needs rounding");
  };
}

function isWrittenOut(expression: Expression): boolean {
  return expression.kind === "literal" || (expression.kind === "tuple" && expression.items.every(isWrittenOut));
}

function areEqual(a: Value, b: Value, areWrittenOut: boolean): boolean {
  const operands = [plain(a), plain(b)];
  // A list of unknown values is known not to be null.
  if (operands.includes(null) && !operands.some((one) => one instanceof Unknown)) return operands[0] === operands[1];
  const areAlike = identityOf(a) === identityOf(b);
  // A list never equals a tuple, nor a map an object, and we do not keep them apart.
  if (areAlike && typeof operands[0] === "object" && !areWrittenOut)
    throw notEvaluated("whether two collections have one type");
  return areAlike;
}

function concatenate(parts: Value[]): Value {
  const text = orUnknown(() => parts.map(asText).join(""));
  return text instanceof Unknown ? derivedFrom(parts, text, parts.map(symbolOf).join("")) : text;
}

/** From rows of a key and a value. With `groups`, each key has a list of its values. */
function toMap(rows: Value[][], groups = false): Value {
  return compute("object", [rows], () => {
    const map = new Map<string, Value>();
    for (const [key = null, item = null] of rows) {
      map.set(asText(key), groups ? [...asList(map.get(asText(key)) ?? []), item] : item);
    }
    return map;
  });
}

function evaluateFor({ names, collection, condition, results, makes }: For, outer: Environment): Value {
  const unknownConditions: Unknown[] = [];
  const rows = iterate(evaluateExpression(collection, outer), (key, item) => {
    const inner = bind(outer, { [names.key]: key, [names.value]: item });
    const isKept = decide(evaluateExpression(condition, inner));
    if (isKept instanceof Unknown) unknownConditions.push(isKept);
    return isKept === false ? [] : [results.map((result) => evaluateExpression(result, inner))];
  });
  if (rows instanceof Invalid) return rows;
  if (unknownConditions[0])
    return oneOf(derivedFrom(unknownConditions, unknownConditions[0], symbolOf(unknownConditions)), [[], rows]);
  if (rows instanceof Unknown) return rows;
  return makes === "tuple" ? rows.flat() : toMap(rows, makes === "groups");
}
