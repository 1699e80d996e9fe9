import type { ConfigIssue } from "./schema-issues.ts";

type Mapping = Record<string, unknown>;

/** Drops the top-level `x-` keys, and merges each `build` without `use` over `defaults.build`. Not yet validated. */
export function expandShorthands(data: unknown, errorAt: (issue: ConfigIssue) => Error): unknown {
  if (!isMapping(data)) return data;
  const config = Object.fromEntries(Object.entries(data).filter(([key]) => !key.startsWith("x-")));
  if (!isMapping(config.packages)) return config;
  const given = isMapping(config.defaults) ? config.defaults.build : undefined;
  const defaults = typeof given === "string" ? { use: given } : given;

  const expand = (name: string, pkg: unknown): unknown => {
    if (!isMapping(pkg) || !isMapping(pkg.build) || "use" in pkg.build) return pkg;
    if (isMapping(defaults)) return { ...pkg, build: { ...defaults, ...pkg.build } };
    throw errorAt({
      path: ["packages", name, "build"],
      message: `packages.${name}.build has no "use", and there is no defaults.build to take it from`,
      fix: "add use: files, python, node, go, maven or command",
    });
  };
  const packages = Object.entries(config.packages).map(([name, pkg]) => [name, expand(name, pkg)]);
  return { ...config, packages: Object.fromEntries(packages) };
}

function isMapping(value: unknown): value is Mapping {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
