import { shellWord } from "../../../system/text.ts";
import { plain } from "../../../terraform/hcl/evaluate/values.ts";
import { isMarked, type PlannedResource } from "../../../terraform/plan/plan.ts";
import { FUNCTION, textOf } from "../../../terraform/resource.ts";
import type { Fault, RuleContext } from "./rule.ts";

const PLACES = ["s3_key", "s3_object_version", "filename"];
const SENT_WITH_CODE = ["architectures", "source_kms_key_arn"];

/**
 * A change of `code_sha256`, or of a setting that Lambda takes only with the code, makes the provider upload whatever
 * the state names, which `ignore_changes` has frozen.
 */
export function ignoredCode({ plan, evaluator }: RuleContext): Fault[] {
  return plan.resources
    .filter(({ mode, type }) => mode === "managed" && type === FUNCTION)
    .flatMap((resource): Fault[] => {
      const { address, action, before, values } = resource;
      if (losesItsCode(resource)) {
        const dropped = PLACES.filter((name) => before[name] && !values[name]).join(", ");
        const message = `the plan removes ${dropped} and ignores the arguments that replace it, so the apply would send Lambda no code`;
        return [{ level: "error", address, message, fix: `add ${dropped} to its lifecycle's ignore_changes` }];
      }
      const frozen = PLACES.filter((name) => textOf(resource, name) && evaluator.ignoresChanges(resource, name));
      if (frozen.length === 0) return [];
      const isSet = plain(evaluator.argumentsOf(resource).get("code_sha256") ?? null) !== null;
      if (isSet && !evaluator.ignoresChanges(resource, "code_sha256")) {
        const message = `it sets code_sha256 and ignores changes to ${frozen.join(" and ")}, so once its code has changed, an apply puts its first code back`;
        const fix =
          "remove code_sha256 if something else deploys the code, or else remove the code's arguments from ignore_changes";
        return [{ level: "error", address, message, fix }];
      }
      const changed = SENT_WITH_CODE.find((name) => String(before[name] ?? "") !== String(values[name] ?? ""));
      if (action !== "update" || changed === undefined) return [];
      const message = `it changes ${changed} and ignores changes to ${frozen.join(" and ")}, so the apply puts its first code back`;
      return [
        {
          level: "error",
          address,
          message,
          fix: `plan with -replace=${shellWord(address)}, which creates it with the present code`,
        },
      ];
    });
}

function losesItsCode({ action, before, values, unknown }: PlannedResource): boolean {
  const sources = ["filename", "s3_key", "image_uri"];
  const hasNone = sources.every((name) => !values[name] && !isMarked(unknown, name));
  return action === "update" && hasNone && sources.some((name) => before[name]);
}
