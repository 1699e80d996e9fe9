import { ShipError } from "../../../system/errors.ts";
import { quote } from "../../../system/text.ts";
import { markerValues, type Platform } from "../platform.ts";
import { isInRange, nameOf } from "./specifier.ts";

/** The extras and dependency groups that are being installed, with normalized names. */
export interface Selection {
  extras: readonly string[];
  groups?: readonly string[];
}

const TOKEN = /"[^"]*"|'[^']*'|[<>=!~]=*|not\s+in\b|[\w.]+|\S/g;
const VERSIONS = new Set(["python_version", "python_full_version", "implementation_version"]);

/** Whether a marker holds on Lambda. Lockfiles need this before any installer runs, and where none is installed. */
export function holds(marker: string | undefined, platform: Platform, selection: Selection = { extras: [] }): boolean {
  if (!marker?.trim()) return true;
  const tokens: string[] = marker.match(TOKEN) ?? [];
  const values = markerValues(platform);
  const invalid = (): never => {
    throw new ShipError({
      code: "input-invalid",
      message: `the marker ${quote(marker)} of a Python dependency cannot be read`,
      fix: "correct it, and lock again",
    });
  };
  const next = (): string => tokens.shift() ?? invalid();
  const take = (wanted: string): boolean => tokens[0] === wanted && tokens.shift() !== undefined;
  const evaluate = (token: string): string =>
    /^["']/.test(token)
      ? token.slice(1, -1)
      : (values[token.replace(".", "_").replace(/^python_impl/, "platform_$&")] ?? invalid());

  const comparison = (): boolean => {
    if (take("(")) {
      const result = either();
      return take(")") ? result : invalid();
    }
    const [left, operator, right] = [next(), next(), next()];
    const isNegative = /^(!|not)/.test(operator);
    if (right === "dependency_groups") return (selection.groups ?? []).includes(nameOf(evaluate(left))) !== isNegative;
    if (/^extras?$/.test(right)) return selection.extras.includes(nameOf(evaluate(left))) !== isNegative;
    if (left === "extra") return selection.extras.includes(nameOf(evaluate(right))) !== isNegative;
    const [a, b] = [evaluate(left), evaluate(right)];
    if (operator.endsWith("in")) return b.includes(a) !== isNegative;
    if (VERSIONS.has(left) || VERSIONS.has(right)) return isInRange(a, operator + b);
    if (!/^[<>=!]/.test(operator)) invalid();
    return a === b ? !isNegative && operator.includes("=") : isNegative;
  };
  const both = (): boolean => {
    const results = [comparison()];
    while (take("and")) results.push(comparison());
    return results.every(Boolean);
  };
  const either = (): boolean => {
    const results = [both()];
    while (take("or")) results.push(both());
    return results.some(Boolean);
  };
  const result = either();
  return tokens.length === 0 ? result : invalid();
}
