import { ShipError } from "../system/errors.ts";
import { displayPath } from "../system/files/paths.ts";
import { quote, suggest } from "../system/text.ts";
import { wildcardMatcher } from "../system/wildcard.ts";
import { unlessUnset } from "../workspace/variables.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** The stacks in the order given, and for a wildcard in the config's. A wildcard leaves out `except`. */
export function chooseStacks(workspace: Workspace, patterns: readonly string[], except?: string): Workspace[] {
  if (patterns.length === 0)
    throw new ShipError({ code: "usage", message: "the list of stacks is empty", fix: "name at least one" });
  const names = patterns.flatMap((pattern) => {
    if (!pattern.includes("*")) return pattern;
    const candidates = workspace.stackNames.filter((name) => name !== except);
    const matches = candidates.filter(wildcardMatcher([pattern]));
    if (matches.length > 0) return matches;
    throw new ShipError({
      code: "stack-unknown",
      message: `${quote(pattern)} matches no ${except === undefined ? "" : "other "}stack`,
      fix: candidates.length > 0 ? suggest(pattern, candidates) : "add one under stacks",
    });
  });
  return [...new Set(names)].map((name) => workspace.withStack(name));
}

/** Each would replace the file of the one before it. */
export function requireSeparateTfvars(stacks: readonly Workspace[]): void {
  const owners = new Map<string, string>();
  for (const { stack, tfvarsPath } of stacks) {
    const path = unlessUnset(tfvarsPath);
    if (path === undefined) continue;
    const owner = owners.get(path);
    owners.set(path, stack as string);
    if (owner === undefined) continue;
    throw new ShipError({
      code: "stack-mismatch",
      message: `the stacks ${quote(owner)} and ${quote(stack as string)} both write ${displayPath(path)}`,
      fix: "give each stack its own output",
    });
  }
}
