import table from "../../../config/runtimes.json" with { type: "json" };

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

/** The runtime that `typed` means, where only its case or punctuation is wrong: "Python 3.13", "node22". */
export function respelled(typed: string): string | undefined {
  const plain = (name: string): string => name.toLowerCase().replace(/[^a-z\d]|js|x$/g, "");
  return KNOWN_RUNTIMES.includes(typed) ? undefined : KNOWN_RUNTIMES.find((known) => plain(known) === plain(typed));
}

/** Also right for versions newer than the table. */
export function familyOf(runtime: string | undefined): RuntimeFamily | undefined {
  return (Object.keys(table) as RuntimeFamily[]).find((family) => runtime?.startsWith(family));
}
