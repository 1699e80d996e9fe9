import { quote } from "../../../system/text.ts";
import { plain } from "../../../terraform/hcl/evaluate/values.ts";
import { findPackageUses } from "../../../terraform/package-use.ts";
import type { PlannedResource } from "../../../terraform/plan/plan.ts";
import { CODE_ARGUMENTS, FUNCTION, textOf } from "../../../terraform/resource.ts";
import { type Fault, type RuleContext, sendsCode } from "./rule.ts";

const POINTER = /(^|\/)_meta\/v1\/current\/[^/]+\.json$/;
/** These follow the code, so Terraform acts whenever it changes. A placeholder's constant file name does not. */
const FOLLOWING = ["source_code_hash", "code_sha256", "image_uri"];

/** Where `deploy` sets a function's code, Terraform may only give it its first. */
export function deployedTwice({ plan, evaluator, artifacts, expected }: RuleContext): Fault[] {
  const pointers = plan.resources
    .filter((one) => one.mode === "data" && /^aws_s3_(bucket_)?object$/.test(one.type))
    .flatMap((one) => (POINTER.test(textOf(one, "key") ?? "") ? (textOf(one, "body") ?? []) : []));
  const takesFromPointer = (resource: PlannedResource): boolean => {
    // Without its digest, since `ignore_changes` may have kept an earlier one.
    const [, place] =
      /^(.+)[0-9a-f]{64}(\.zip)?$/.exec(textOf(resource, "s3_key") ?? textOf(resource, "image_uri") ?? "") ?? [];
    return place !== undefined && pointers.some((body) => body.includes(JSON.stringify(place).slice(0, -1)));
  };
  const uses = findPackageUses(plan.resources, artifacts ?? expected?.tfvars?.artifacts ?? new Map());
  const listed = [...(expected?.functions ?? [])];

  return plan.resources
    .filter(({ mode, type }) => mode === "managed" && type === FUNCTION)
    .flatMap((resource): Fault[] => {
      const used = listed.find(([name]) => uses.some((use) => use.resource === resource && use.name === name))?.[0];
      const names = [textOf(resource, "function_name"), textOf(resource, "arn")];
      const owner = used ?? listed.find(([, all]) => all.some((one) => names.includes(one)))?.[0];
      const followsPackage = used !== undefined || takesFromPointer(resource);
      if (owner === undefined && !followsPackage) return [];

      // Where the HCL is not at hand, only the plan's values tell what is set.
      const isSet = (name: string): boolean =>
        evaluator.blockOf(resource)
          ? plain(evaluator.argumentsOf(resource).get(name) ?? null) !== null
          : used !== undefined && textOf(resource, name) !== undefined;
      const heeded = CODE_ARGUMENTS.filter((name) => isSet(name) && !evaluator.ignoresChanges(resource, name));
      // The rule `ignored-code` explains that one.
      if (heeded.join() === "code_sha256") return [];
      const actsNow = resource.action === "update" && sendsCode(resource);
      const actsLater = heeded.some((name) => (followsPackage ? name !== "s3_bucket" : FOLLOWING.includes(name)));
      if (heeded.length === 0 || !(actsNow || actsLater)) return [];
      const alternative = owner === undefined ? "" : `; or remove functions from the package ${quote(owner)}`;
      return [
        {
          level: "error",
          address: resource.address,
          message:
            "lambda-ship deploy sets its code and so does Terraform, so an apply, as of an older saved plan, can take the code back",
          fix: `add ${heeded.join(", ")} to its lifecycle's ignore_changes${alternative}`,
        },
      ];
    });
}
