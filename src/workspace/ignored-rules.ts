import type { RuleId } from "../system/codes.ts";
import { wildcardMatcher } from "../system/wildcard.ts";

export interface IgnoredRule {
  rule: RuleId;
  /** Undefined for every address. */
  address?: string | undefined;
}

/** An address covers its instances and what is inside it. Where it has no key, any key will do. */
export function isIgnored(ignored: readonly IgnoredRule[], rule: RuleId, address: string): boolean {
  return ignored.some((entry) => entry.rule === rule && covers(entry.address ?? "*", address));
}

const KEY = /(\[(?:\d+|"(?:[^"\\]|\\.)*")\])/;

function covers(pattern: string, address: string): boolean {
  // The address with each choice of its keys left out. Splitting puts the keys at the odd places.
  const forms = address
    .split(KEY)
    .reduce(
      (starts, part, index) => starts.flatMap((start) => (index % 2 ? [start + part, start] : start + part)),
      [""],
    );
  return forms.some(wildcardMatcher([pattern, `${pattern}.*`]));
}
