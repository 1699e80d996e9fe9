import { quote } from "../system/text.ts";
import type { ConfigFile } from "./config-file.ts";
import type { Package } from "./workspace.ts";

/** Narrows each package's `region` to the stack's `regions`. A list stays a list, so its keys in tfvars do not change. */
export function inRegionsOfStack(
  file: ConfigFile,
  packages: readonly Package[],
  stack: string | null,
): readonly Package[] {
  const regions = stack === null ? undefined : file.config.stacks?.[stack]?.regions;
  if (stack === null || regions === undefined) return packages;
  return packages.map((pkg) => {
    if (pkg.kind === "image" || pkg.region === undefined) return pkg;
    const listed = [pkg.region].flat();
    const kept = listed.filter((region) => regions.includes(region));
    if (kept.length > 0) return typeof pkg.region === "string" ? pkg : { ...pkg, region: kept };
    throw file.errorAt({
      path: ["stacks", stack, "regions"],
      message: `the package ${quote(pkg.name)} is for ${listed.join(" and ")}, which the stack ${quote(stack)} leaves out`,
      fix: `add ${listed[0]} to the stack's regions, or add ${quote(`!${pkg.name}`)} to its packages`,
    });
  });
}

/** The `region` of each package that has one. */
export function regionsOf(packages: readonly Package[]): Record<string, string | readonly string[]> {
  return Object.fromEntries(
    packages.flatMap((pkg) => (pkg.kind !== "image" && pkg.region ? [[pkg.name, pkg.region]] : [])),
  );
}
