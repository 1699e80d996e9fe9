import { plain } from "../../../terraform/hcl/evaluate/values.ts";
import { FUNCTION, textOf } from "../../../terraform/resource.ts";
import type { Fault, RuleContext } from "./rule.ts";

const PLACES = ["s3_key", "s3_object_version", "filename"];

/** A change of `code_sha256` makes the provider upload whatever the state names, which `ignore_changes` has frozen. */
export function ignoredCode({ plan, evaluator }: RuleContext): Fault[] {
  return plan.resources
    .filter(({ mode, type }) => mode === "managed" && type === FUNCTION)
    .flatMap((resource): Fault[] => {
      const isSet = plain(evaluator.argumentsOf(resource).get("code_sha256") ?? null) !== null;
      if (!isSet || evaluator.ignoresChanges(resource, "code_sha256")) return [];
      const frozen = PLACES.filter((name) => textOf(resource, name) && evaluator.ignoresChanges(resource, name));
      if (frozen.length === 0) return [];
      return [
        {
          level: "error",
          address: resource.address,
          message: `it sets code_sha256 and ignores changes to ${frozen.join(" and ")}, so once its code has changed, an apply puts its first code back`,
          fix: "remove code_sha256 if something else deploys the code, or else remove the code's arguments from ignore_changes",
        },
      ];
    });
}
