import { sha256 } from "../../../system/hash.ts";
import {
  type Dependence,
  Invalid,
  Lazy,
  Lookup,
  membersOf,
  plain,
  symbolOf,
  Traced,
  Unknown,
  type Value,
} from "./values.ts";

// A symbol holds those of its inputs, so it can double with each step.
const LONGEST_SYMBOL = 50_000;

export function isInvalid(value: Value): boolean {
  return plain(value) instanceof Invalid;
}

/** What something depends on that needs all of `value`. */
export function dependenceOf(value: Value): Dependence {
  const parts = dependentParts(value);
  return {
    origins: [...new Set(parts.flatMap(({ origins }) => origins))],
    isSure: parts.some(isAwaited) || parts.every(({ isSure }) => isSure),
  };
}

/** Whether Terraform surely has it only after apply. */
export function isAwaited({ origins, isSure }: Dependence): boolean {
  return isSure && origins.length > 0;
}

/** The dependence of each unknown or traced value inside `value`. */
export function dependentParts(value: Value): Dependence[] {
  if (value instanceof Unknown) return [value];
  if (value instanceof Traced) return [{ origins: [value.origin], isSure: false }, ...dependentParts(value.resolve())];
  if (value instanceof Lazy) return dependentParts(value.resolve());
  // A whole resource depends on what its id depends on.
  return value instanceof Lookup ? dependentParts(value.select("id")) : membersOf(value).flatMap(dependentParts);
}

/** The result of a computation on `inputs` that `cause` has stopped. */
export function derivedFrom(inputs: Value[], cause: Unknown, symbol: string): Unknown {
  const dependence = dependenceOf(inputs);
  return [cause, ...inputs].some(isInvalid)
    ? new Invalid(cause.reason, shortened(symbol), { origins: dependence.origins })
    : new Unknown(cause.reason, shortened(symbol), dependence);
}

/** One of `options`, chosen by a value that we do not have. */
export function oneOf(chooser: Unknown, options: Value[], symbol = `<${symbolOf([chooser, ...options])}>`): Unknown {
  if (chooser instanceof Invalid) return derivedFrom(options, chooser, symbol);
  const { origins, isSure } = dependenceOf([chooser, ...options]);
  const waits = (value: Value): boolean => dependentParts(value).some(isAwaited);
  return new Unknown(chooser.reason, shortened(symbol), {
    origins,
    isSure: isSure && (origins.length === 0 || waits(chooser) || options.every(waits)),
  });
}

function shortened(symbol: string): string {
  return symbol.length > LONGEST_SYMBOL ? `<${sha256(symbol)}>` : symbol;
}
