import type { Proposal } from "../../releases/old-code/old-code.ts";
import { findOlderCommit } from "../../releases/old-code/older-commit.ts";
import { findRolledBack } from "../../releases/old-code/rolled-back.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import type { Finding } from "../check/finding.ts";

/** An error for each of these functions whose new code would undo a rollback, or a later commit's deployment. */
export async function findOldCodeIn(uses: readonly PackageUse[], known: Omit<Proposal, "digests">): Promise<Finding[]> {
  if (uses.length === 0) return [];
  const proposal = { ...known, digests: Object.fromEntries(uses.map(({ name, digest }) => [name, digest])) };
  // A release that is chosen by its id is older on purpose.
  const found = await Promise.all([findRolledBack(proposal), known.release ? [] : findOlderCommit(proposal)]);
  return uses.flatMap(({ name, resource: { address } }): Finding[] => {
    const old = found.flat().find(({ packages }) => packages.includes(name));
    return old
      ? [{ rule: "old-code", level: "error", address, message: `this deploy ${old.message}`, fix: old.fix }]
      : [];
  });
}
