import type { TRAFFIC_RULES } from "../../../system/codes/deploy.ts";
import type { RuleId } from "../../../system/codes.ts";
import { compareText } from "../../../system/text.ts";
import type { Finding } from "../finding.ts";
import { deferredRead } from "./deferred-read.ts";
import { deployedTwice } from "./deployed-twice.ts";
import { emptyHash } from "./empty-hash.ts";
import { ignoredCode } from "./ignored-code.ts";
import { importMissing, layerMismatch } from "./layer-mismatch.ts";
import { localPackage } from "./local-package.ts";
import type { Rule, RuleContext } from "./rule.ts";
import { sharedOutputPath } from "./shared-output-path.ts";
import { staleArtifact } from "./stale-artifact.ts";
import { targetMismatch } from "./target-mismatch.ts";
import { unknownBlock } from "./unknown-block.ts";

/** The others need more than the plan: the config, the store, or Lambda. */
const RULES: Record<
  Exclude<RuleId, "settings-changed" | "not-serving" | "load-failed" | (typeof TRAFFIC_RULES)[number]>,
  Rule
> = {
  "empty-hash": emptyHash,
  "shared-output-path": sharedOutputPath,
  "local-package": localPackage,
  "unknown-block": unknownBlock,
  "deferred-read": deferredRead,
  "stale-artifact": staleArtifact,
  "target-mismatch": targetMismatch,
  "layer-mismatch": layerMismatch,
  "import-missing": importMissing,
  "ignored-code": ignoredCode,
  "deployed-twice": deployedTwice,
};

/** Errors first. */
export function applyRules(context: RuleContext): (Finding & { rule: RuleId })[] {
  const findings = Object.entries(RULES).flatMap(([rule, apply]) =>
    apply(context).map((fault) => ({ rule: rule as RuleId, ...fault })),
  );
  return findings.sort((a, b) => compareText(a.level, b.level));
}
