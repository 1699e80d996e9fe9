import { sha256 } from "../../../system/hash.ts";
import { holdsCode, textOf } from "../../../terraform/resource.ts";
import { type Fault, MIGRATE, type RuleContext } from "./rule.ts";

// A zip without entries is only its end record.
const EMPTY = { "an empty file": "", "an empty zip": "PK\x05\x06".padEnd(22, "\0") };

export function emptyHash({ plan }: RuleContext): Fault[] {
  return plan.resources.filter(holdsCode).flatMap((resource) => {
    const hash = textOf(resource, "source_code_hash");
    return Object.entries(EMPTY)
      .filter(([, content]) => hash === sha256(content, "base64") || hash === sha256(content))
      .map(([what]) => ({
        level: "error",
        address: resource.address,
        message: `source_code_hash is the hash of ${what}: the package was read before it was written, or from an empty folder`,
        fix: MIGRATE,
      }));
  });
}
