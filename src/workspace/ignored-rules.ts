export const RULE_IDS = [
  "empty-hash",
  "shared-output-path",
  "local-package",
  "unknown-block",
  "deferred-read",
  "stale-artifact",
  "target-mismatch",
] as const;

export type RuleId = (typeof RULE_IDS)[number];

export interface IgnoredRule {
  rule: RuleId;
  /** Undefined for every address. */
  address?: string | undefined;
}

/** An address covers its instances and what is inside it. Where it has no key, any key will do. */
export function isIgnored(ignored: readonly IgnoredRule[], rule: RuleId, address: string): boolean {
  return ignored.some((entry) => entry.rule === rule && patternOf(entry.address ?? "*").test(address));
}

const ANY_KEY = String.raw`(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?`;

function patternOf(address: string): RegExp {
  const source = address.replace(/\*+|[.\\^$+?()[\]{}|]/g, (special) => {
    if (special.startsWith("*")) return ".*";
    return special === "." ? `${ANY_KEY}\\.` : `\\${special}`;
  });
  return new RegExp(`^${source}(?:$|[.[])`);
}
