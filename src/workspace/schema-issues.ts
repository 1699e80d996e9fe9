import type * as z from "zod/mini";
import { listSome, quote, suggest } from "../system/text.ts";

export type KeyPath = readonly PropertyKey[];

export interface ConfigIssue {
  path: KeyPath;
  message: string;
  fix: string;
}

type Issue = z.core.$ZodIssue;

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: "text",
  object: "a mapping",
  record: "a mapping",
  array: "a list",
  boolean: "true or false",
  number: "a number",
  int: "a whole number",
};

export function formatPath(path: KeyPath): string {
  const steps = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`));
  return steps.join("").slice(1) || "the config";
}

/** Puts the most telling of the validator's issues into the user's terms. */
export function explainIssues(issues: readonly Issue[], config: unknown, base: KeyPath = []): ConfigIssue {
  // A misspelt key also shows up as a missing one; the misspelling is the cause.
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? (issues[0] as Issue);
  const path = [...base, ...issue.path];
  const where = formatPath(path);
  const value = path.reduce<unknown>((parent, key) => (parent as Record<PropertyKey, unknown> | null)?.[key], config);

  switch (issue.code) {
    case "unrecognized_keys": {
      const key = issue.keys[0] as string;
      const fix = suggest(key, issue.message.split(" "));
      return { path: [...path, key], message: `unknown key ${quote(key)} in ${where}`, fix };
    }
    case "invalid_key":
      return invalidName(path);
    case "invalid_union": {
      const fitting = issue.errors.filter((branch) => !isOtherKind(branch, value));
      const [closest] = fitting.sort((a, b) => strangeness(a) - strangeness(b));
      if (closest) return explainIssues(closest, config, path);
      const options = (issue as { options?: unknown[] }).options;
      if (options) return wrongValue(path, value, options);
      const kinds = issue.errors.map(([first]) => (first?.code === "invalid_type" ? first.expected : "string"));
      return wrongType(path, value, [...new Set(kinds)]);
    }
    case "invalid_value":
      return wrongValue(path, value, issue.values);
    case "invalid_type":
      return wrongType(path, value, [issue.expected]);
    case "too_small":
      return issue.origin === "number"
        ? {
            path,
            message: `${where} is too small`,
            fix: `use ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`,
          }
        : { path, message: `${where} is empty`, fix: "give it a value, or remove the key" };
    default:
      return {
        path,
        message: `${where} is not valid: ${issue.message}`,
        fix: "see docs/reference/config.md for its form",
      };
  }
}

export function invalidName(path: KeyPath): ConfigIssue {
  return {
    path,
    message: `${quote(String(path.at(-1)))} is not a valid name`,
    fix: 'use up to 128 letters, digits, "-" and "_", starting with a letter or digit',
  };
}

/** Whether a union's branch is for another kind of value altogether. */
function isOtherKind(branch: readonly Issue[], value: unknown): boolean {
  return branch.some((issue) =>
    issue.code === "invalid_type"
      ? issue.path.length === 0 || issue.expected === "never"
      : issue.path.length === 0 && issue.code === "invalid_value" && typeof value !== "string",
  );
}

function strangeness(branch: readonly Issue[]): number {
  return branch.reduce((total, issue) => total + (issue.code === "unrecognized_keys" ? issue.keys.length : 1), 0);
}

function wrongValue(path: KeyPath, value: unknown, values: readonly unknown[]): ConfigIssue {
  const known = values.map(String);
  if (typeof value !== "string") {
    return { path, message: `${formatPath(path)} needs a name`, fix: `use one of: ${listSome(known, 20)}` };
  }
  // Of two choices the nearer one may be the wrong one: "amd64" is not a slip for "arm64".
  const fix = known.length === 2 ? `use one of: ${known.join(", ")}` : suggest(value, known);
  return { path, message: `${formatPath(path)} cannot be ${quote(value)}`, fix };
}

function wrongType(path: KeyPath, value: unknown, expected: readonly string[]): ConfigIssue {
  const where = formatPath(path);
  const wanted = expected.map((type) => TYPE_NAMES[type] ?? type).join(" or ");
  if (value === undefined) return { path, message: `${where} is missing`, fix: `add it, as ${wanted}` };
  if (value === null) return { path, message: `${where} is empty`, fix: `give it ${wanted}, or remove the key` };
  const isScalar = typeof value !== "object";
  const fix =
    isScalar && expected.includes("string")
      ? "put the value in quotes"
      : isScalar && expected.includes("array")
        ? "put the value in [brackets]"
        : "see docs/reference/config.md for its form";
  return { path, message: `${where} must be ${wanted}`, fix };
}
