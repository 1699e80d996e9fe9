// A protected stack names, with `from`, the stack that it takes its releases from.

import { quote, suggest } from "../system/text.ts";
import type { ConfigFile } from "./config-file.ts";
import type { Package, Workspace } from "./workspace.ts";

/** Undefined unless the stack is protected. */
export function sourceOf({ stack, config, withStack }: Workspace): Workspace | undefined {
  const from = stack === null ? undefined : config.stacks?.[stack]?.from;
  return from === undefined ? undefined : withStack(from);
}

/** The packages of a protected stack that its source lacks, and that it therefore builds. */
export function unpromotedPackages(workspace: Workspace, source: Workspace): Package[] {
  return workspace.packages.filter(({ name }) => !source.packages.some((pkg) => pkg.name === name));
}

export function requireValidSources({ config: { stacks = {} }, errorAt }: ConfigFile): void {
  for (const [name, stack] of Object.entries(stacks)) {
    if (stack?.from === undefined) continue;
    const invalid = (message: string, fix: string): Error => errorAt({ path: ["stacks", name, "from"], message, fix });
    if (!Object.hasOwn(stacks, stack.from))
      throw invalid(`there is no stack ${quote(stack.from)}`, suggest(stack.from, Object.keys(stacks)));
    if (stack.dev) throw invalid(`the stack ${quote(name)} has both from and dev`, "remove one: dev deploys any edit");
    const chain = new Set<string>();
    for (let at: string | undefined = stack.from; at !== undefined && !chain.has(at); at = stacks[at]?.from)
      chain.add(at);
    if (chain.has(name))
      throw invalid(
        `the stack ${quote(name)} takes its releases from itself`,
        "remove from in the stack that builds them",
      );
  }
}
