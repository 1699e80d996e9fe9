import { callFunction } from "./functions.ts";
import type { HclNode } from "./parse.ts";
import { childOf, expressionsOf, partsOf, STEPS } from "./syntax.ts";
import { templateParts } from "./template.ts";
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

type Operator = (left: Value, right: Value) => Value;

const is = (value: Value, wanted: boolean): boolean => plain(value) === wanted;
const OPERATORS: Readonly<Record<string, Operator>> = {
  "==": (a, b) => identityOf(a) === identityOf(b),
  "!=": (a, b) => identityOf(a) !== identityOf(b),
  "&&": (a, b) => !is(b, false) && asBoolean(a) && asBoolean(b),
  "||": (a, b) => is(b, true) || asBoolean(a) || asBoolean(b),
  "<": (a, b) => asNumber(a) < asNumber(b),
  "<=": (a, b) => asNumber(a) <= asNumber(b),
  ">": (a, b) => asNumber(a) > asNumber(b),
  ">=": (a, b) => asNumber(a) >= asNumber(b),
  "+": (a, b) => asNumber(a) + asNumber(b),
  "-": (a, b) => asNumber(a) - asNumber(b),
  "*": (a, b) => asNumber(a) * asNumber(b),
  "/": (a, b) => asNumber(a) / asNumber(b),
  "%": (a, b) => asNumber(a) % asNumber(b),
};

export function bind(environment: Environment, names: ReadonlyMap<string, Value>): Environment {
  return {
    workingDir: environment.workingDir,
    lookUp: (name) => (names.has(name) ? (names.get(name) as Value) : environment.lookUp(name)),
  };
}

/** Never fails: whatever cannot be worked out from the files is an `Unknown` that says why. */
export function evaluate(node: HclNode, environment: Environment): Value {
  const inputs: Value[] = [];
  const read = (terms: readonly HclNode[], inner: Environment = environment): Value => {
    const value = evaluateTerms(terms, inner);
    inputs.push(value);
    return value;
  };
  try {
    return evaluateNode(node, environment, read);
  } catch (error) {
    if (!(error instanceof NotKnown)) throw error;
    const isError = inputs.map(plain).some((input) => input instanceof Unknown && input.isError);
    return new Unknown(error.message, `<${node.text} of ${symbolOf(inputs)}>`, originsOf(inputs), isError);
  }
}

type Read = (terms: readonly HclNode[], inner?: Environment) => Value;

function evaluateNode(node: HclNode, environment: Environment, read: Read): Value {
  const parts = partsOf(node);
  const operands = expressionsOf(node);
  switch (node.type) {
    case "numeric_lit":
      return Number(node.text);
    case "bool_lit":
      return node.text === "true";
    case "null_lit":
      return null;
    case "variable_expr":
      return environment.lookUp(node.text);
    case "string_lit":
    case "quoted_template":
    case "heredoc_template":
      return concatenate(templateParts(node).map((part) => (typeof part === "string" ? part : read([part]))));
    case "tuple":
      return operands.map((item) => read([item]));
    case "object":
      return new Map(
        membersOf(node).map(([key, item]) => [isName(key) ? key.text : asText(read([key])), read([item])]),
      );
    case "conditional":
      return choose(chainOf(node).map((operand) => read([operand])));
    case "unary_operation":
      return parts[0]?.text === "!" ? !asBoolean(read(parts.slice(1))) : -asNumber(read(parts.slice(1)));
    case "binary_operation": {
      const at = parts.findIndex(({ type }) => Object.hasOwn(OPERATORS, type));
      return (OPERATORS[parts[at]?.type ?? ""] as Operator)(read(parts.slice(0, at)), read(parts.slice(at + 1)));
    }
    case "function_call": {
      const list = childOf(node, "function_arguments");
      const values = expressionsOf(list).map((argument) => read([argument]));
      if (childOf(list, "ellipsis")) values.push(...asList(values.pop() ?? null));
      return callFunction(parts[0]?.text ?? "", values, environment.workingDir);
    }
    case "for_tuple_expr":
    case "for_object_expr":
      return evaluateFor(node, environment, read);
    default:
      return read(parts);
  }
}

/** The grammar groups `a ? b : c ? d : e` from the left, and HCL from the right. */
function chainOf(conditional: HclNode): HclNode[] {
  return expressionsOf(conditional).flatMap((operand, index) => {
    const inner = index === 0 ? childOf(operand, "conditional") : undefined;
    return inner ? chainOf(inner) : operand;
  });
}

function choose([first = null, whenTrue, ...rest]: readonly Value[]): Value {
  if (whenTrue === undefined) return first;
  return asBoolean(first) ? whenTrue : choose(rest);
}

export function membersOf(object: HclNode): [key: HclNode, value: HclNode][] {
  return object.namedChildren
    .filter(({ type }) => type === "object_elem")
    .map((member) => expressionsOf(member) as [HclNode, HclNode]);
}

function isName(key: HclNode): boolean {
  return key.childCount === 1 && key.firstChild?.type === "variable_expr";
}

/** The grammar lays a term and its `.name`, `[key]` and `[*]` steps side by side. */
function evaluateTerms(terms: readonly HclNode[], environment: Environment): Value {
  const head = terms.find(({ isNamed }) => isNamed) as HclNode;
  const steps = terms.filter(({ type }) => STEPS.has(type));
  return follow(evaluate(head, environment), steps, environment);
}

function follow(value: Value, [step, ...rest]: readonly HclNode[], environment: Environment): Value {
  if (step === undefined) return value;
  if (step.type !== "splat") {
    const [index] = expressionsOf(childOf(step, "new_index"));
    return follow(select(value, index ? evaluate(index, environment) : step.text.slice(1).trim()), rest, environment);
  }
  const whole = plain(value);
  if (whole instanceof Unknown) return select(whole, step.text);
  const inner = step.firstNamedChild?.namedChildren.filter(({ type }) => STEPS.has(type)) ?? [];
  // After the older `.*`, an index picks from the result and not from each item.
  const firstIndex = step.text.startsWith(".*") ? inner.findIndex(({ type }) => type === "index") : -1;
  const after = firstIndex < 0 ? [] : inner.splice(firstIndex);
  const single = whole instanceof Lookup ? (whole.anyMember ?? whole) : whole;
  const items = Array.isArray(whole) ? whole : whole === null ? [] : [single];
  const results = items.map((item) => follow(item, inner, environment));
  return follow(results, [...after, ...rest], environment);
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
  if (parts.length === 1) return parts[0] as Value;
  const text = attempt(() => parts.map(asText).join(""));
  if (!(text instanceof Unknown)) return text;
  const isError = parts.map(plain).some((part) => part === null || (part instanceof Unknown && part.isError));
  return new Unknown(text.reason, parts.map(symbolOf).join(""), originsOf([...parts]), isError);
}

function evaluateFor(node: HclNode, environment: Environment, read: Read): Value {
  const intro = childOf(node, "for_intro") as HclNode;
  const names = intro.namedChildren.filter(({ type }) => type === "identifier").map(({ text }) => text);
  const condition = expressionsOf(childOf(node, "for_cond"));
  const rows = entriesOf(read(expressionsOf(intro))).flatMap((entry) => {
    const inner = bind(environment, new Map(names.map((name, at) => [name, entry.at(at - names.length) as Value])));
    if (condition.length > 0 && !asBoolean(read(condition, inner))) return [];
    return [expressionsOf(node).map((result) => read([result], inner))];
  });
  if (node.type === "for_tuple_expr") return rows.flat();
  const groups = childOf(node, "ellipsis") !== undefined;
  const result = new Map<string, Value>();
  for (const [key = null, item = null] of rows) {
    result.set(asText(key), groups ? [...asList(result.get(asText(key)) ?? []), item] : item);
  }
  return result;
}
