import { type Expression, type For, readExpression } from "../../hcl/expression.ts";
import { type BinaryOperator, ON_NUMBERS } from "../../hcl/operators.ts";
import type { HclNode } from "../../hcl/parse.ts";
import { callFunction } from "./functions.ts";
import {
  asBoolean,
  asList,
  asNumber,
  asText,
  attempt,
  entriesOf,
  identityOf,
  Lookup,
  NotKnown,
  originsOf,
  plain,
  symbolOf,
  Traced,
  Unknown,
  type Value,
} from "./values.ts";

export interface Environment {
  /** Where relative paths start: the root module. */
  workingDir: string;
  lookUp(name: string): Value;
}

export function bind(environment: Environment, names: ReadonlyMap<string, Value>): Environment {
  return {
    workingDir: environment.workingDir,
    lookUp: (name) => (names.has(name) ? (names.get(name) as Value) : environment.lookUp(name)),
  };
}

/** Never fails: whatever cannot be worked out from the files is an `Unknown` that says why. */
export function evaluate(node: HclNode, environment: Environment): Value {
  return evaluateExpression(readExpression(node), environment);
}

type Read = (part: Expression, inner?: Environment) => Value;

export function evaluateExpression(expression: Expression, environment: Environment): Value {
  const inputs: Value[] = [];
  const read: Read = (part, inner = environment) => {
    const value = evaluateExpression(part, inner);
    inputs.push(value);
    return value;
  };
  try {
    return compute(expression, environment, read);
  } catch (error) {
    if (!(error instanceof NotKnown)) throw error;
    const isError = inputs.map(plain).some((input) => input instanceof Unknown && input.isError);
    return new Unknown(error.message, `<${expression.source} of ${symbolOf(inputs)}>`, originsOf(inputs), isError);
  }
}

function compute(expression: Expression, environment: Environment, read: Read): Value {
  const readAll = (parts: readonly Expression[]): Value[] => parts.map((part) => read(part));
  switch (expression.kind) {
    case "literal":
      return expression.value;
    case "variable":
      return environment.lookUp(expression.name);
    case "template":
      return concatenate(readAll(expression.parts));
    case "directives":
      throw new NotKnown("init does not evaluate template directives");
    case "tuple":
      return readAll(expression.items);
    case "object":
      return new Map(expression.members.map(([key, item]) => [asText(read(key)), read(item)]));
    case "index":
      return select(read(expression.collection), read(expression.key));
    case "splat":
      return splat(plain(read(expression.collection)), readAll(expression.keys));
    case "operation":
      return applyBinary(expression.operator, read(expression.left), read(expression.right));
    case "conditional": {
      // Both branches are read, so that an unknown result has the origins of both.
      const [test, yes, no] = [read(expression.test), read(expression.yes), read(expression.no)];
      return asBoolean(test) ? yes : no;
    }
    case "call": {
      const values = readAll(expression.args);
      if (expression.spreadsLast) values.push(...asList(values.pop() ?? null));
      return callFunction(expression.name, values, environment.workingDir);
    }
    case "for":
      return evaluateFor(expression, environment, read);
  }
}

function applyBinary(operator: BinaryOperator, a: Value, b: Value): Value {
  if (operator === "&&") return plain(b) !== false && asBoolean(a) && asBoolean(b);
  if (operator === "||") return plain(b) === true || asBoolean(a) || asBoolean(b);
  if (operator === "==" || operator === "!=") return (identityOf(a) === identityOf(b)) === (operator === "==");
  return ON_NUMBERS[operator](asNumber(a), asNumber(b));
}

function splat(whole: Value, keys: readonly Value[]): Value {
  if (whole instanceof Unknown) return keys.reduce(select, select(whole, "*"));
  const single = whole instanceof Lookup ? (whole.anyMember ?? whole) : whole;
  const items = Array.isArray(whole) ? whole : whole === null ? [] : [single];
  return items.map((item) => keys.reduce(select, item));
}

export function select(traced: Value, key: Value): Value {
  const value = plain(traced);
  const name = attempt(() => asText(key));
  const missing = (reason: string, isError: boolean): Unknown =>
    new Unknown(reason, `${symbolOf(value)}[${symbolOf(key)}]`, originsOf(traced), isError);
  if (value instanceof Lookup && value.anyMember !== undefined) return value.anyMember;
  if (name instanceof Unknown) return missing(name.reason, false);
  if (value instanceof Unknown) {
    const member = missing(value.reason, value.isError);
    return traced instanceof Traced ? new Traced(traced.origin, `${traced.attribute}.${name}`, () => member) : member;
  }
  if (value instanceof Lookup) return value.select(name);
  const found = value instanceof Map ? value.get(name) : Array.isArray(value) ? value[Number(name)] : undefined;
  return found === undefined ? missing(`there is no element ${JSON.stringify(name)}`, true) : found;
}

function concatenate(parts: readonly Value[]): Value {
  const text = attempt(() => parts.map(asText).join(""));
  if (!(text instanceof Unknown)) return text;
  const isError = parts.map(plain).some((part) => part === null || (part instanceof Unknown && part.isError));
  return new Unknown(text.reason, parts.map(symbolOf).join(""), originsOf([...parts]), isError);
}

function evaluateFor({ names, collection, condition, results, makes }: For, outer: Environment, read: Read): Value {
  const rows = entriesOf(read(collection)).flatMap(([key, item]) => {
    const inner = bind(outer, new Map().set(names.key, key).set(names.value, item));
    return asBoolean(read(condition, inner)) ? [results.map((result) => read(result, inner))] : [];
  });
  if (makes === "tuple") return rows.flat();
  const result = new Map<string, Value>();
  for (const [key = null, item = null] of rows) {
    result.set(asText(key), makes === "groups" ? [...asList(result.get(asText(key)) ?? []), item] : item);
  }
  return result;
}
