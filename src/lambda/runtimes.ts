import table from "../../config/runtimes.json" with { type: "json" };

export const ARCHITECTURES = ["x86_64", "arm64"] as const;
export type Architecture = (typeof ARCHITECTURES)[number];

export type RuntimeFamily = keyof typeof table;

export const KNOWN_RUNTIMES: readonly string[] = Object.values(table).flat();

/** Where a package will run. */
export interface Target {
  runtime: string | undefined;
  architecture: Architecture;
  handler: string | undefined;
  layer: boolean;
}

/** Also right for versions newer than the table. */
export function familyOf(runtime: string | undefined): RuntimeFamily | undefined {
  return (Object.keys(table) as RuntimeFamily[]).find((family) => runtime?.startsWith(family));
}
