import { RULE_IDS, type RuleId } from "../../../system/codes.ts";
import { compareText } from "../../../system/text.ts";
import type { Finding } from "../finding.ts";
import { deferredRead } from "./deferred-read.ts";
import { emptyHash } from "./empty-hash.ts";
import { layerMismatch } from "./layer-mismatch.ts";
import { localPackage } from "./local-package.ts";
import type { Rule, RuleContext } from "./rule.ts";
import { sharedOutputPath } from "./shared-output-path.ts";
import { staleArtifact } from "./stale-artifact.ts";
import { targetMismatch } from "./target-mismatch.ts";
import { unknownBlock } from "./unknown-block.ts";

const RULES: Record<RuleId, Rule> = {
  "empty-hash": emptyHash,
  "shared-output-path": sharedOutputPath,
  "local-package": localPackage,
  "unknown-block": unknownBlock,
  "deferred-read": deferredRead,
  "stale-artifact": staleArtifact,
  "target-mismatch": targetMismatch,
  "layer-mismatch": layerMismatch,
};

/** Errors first. */
export function applyRules(context: RuleContext): (Finding & { rule: RuleId })[] {
  const findings = RULE_IDS.flatMap((rule) => RULES[rule](context).map((fault) => ({ rule, ...fault })));
  return findings.sort((a, b) => compareText(a.level, b.level));
}
