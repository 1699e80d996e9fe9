// A command's `env` and an image's `args` are built into the artifact, and a promotion takes them along.

import type { BuiltInValues, Release } from "../store/records/releases.ts";
import { currentEnv } from "../system/context.ts";
import { ShipError } from "../system/errors.ts";
import { sha256 } from "../system/hash.ts";
import { type Host, warn } from "../system/progress.ts";
import { listSome, quote } from "../system/text.ts";
import { unlessUnset } from "../workspace/variables.ts";
import type { Package, Workspace } from "../workspace/workspace.ts";

/** Undefined if no package has any. */
export function describeBuiltInValues({ packages, stack }: Workspace): BuiltInValues | undefined {
  const described = packages.flatMap((pkg) => {
    const values = valuesOf(pkg).map(([name, value]) => [
      name,
      { check: checkOf(value), ...(value === stack && { stack }) },
    ]);
    return values.length > 0 ? [[pkg.name, Object.fromEntries(values)]] : [];
  });
  return described.length > 0 ? Object.fromEntries(described) : undefined;
}

/** Fails if a package has another stack's name built in, and names the values that differ from those that are set here. */
export function requireFitValues({ values = {}, id }: Release, target: Workspace, host: Host): void {
  for (const pkg of target.packages) {
    const builtIn = Object.entries(values[pkg.name] ?? {});
    const [name, { stack = undefined } = {}] =
      builtIn.find(([, one]) => (one.stack ?? target.stack) !== target.stack) ?? [];
    if (name !== undefined && !pkg.allow.includes("stack-built-in")) {
      throw new ShipError({
        code: "stack-built-in",
        message: `${quote(pkg.name)} of release ${id} was built with ${name}=${stack}, and would say so in ${quote(target.stack as string)} too`,
        fix: `read ${name} when the function runs, and not in its build; or give the package allow: [stack-built-in]`,
      });
    }
    const here = new Map(valuesOf(pkg));
    const differing = builtIn.filter(
      ([key, one]) => !one.stack && here.has(key) && checkOf(here.get(key) ?? "") !== one.check,
    );
    if (differing.length === 0 || pkg.allow.includes("built-in-differs")) continue;
    const names = listSome(
      differing.map(([key]) => key),
      10,
    );
    warn(
      host,
      "built-in-differs",
      `${quote(pkg.name)} keeps the ${names} that it was built with, not what is set here`,
    );
  }
}

function valuesOf(pkg: Package): [name: string, value: string][] {
  if (pkg.kind === "image") return Object.entries(unlessUnset(() => pkg.recipe?.args()) ?? {});
  const names = pkg.kind === "source" && pkg.build.use === "command" ? [pkg.build.env ?? []].flat() : [];
  return names.flatMap((name) => {
    const value = typeof name === "string" ? currentEnv()[name] : undefined;
    return value === undefined ? [] : [[name as string, value]];
  });
}

/** Enough to notice a change, and too little to confirm a guess at a secret. */
function checkOf(value: string): string {
  return sha256(value).slice(0, 3);
}
