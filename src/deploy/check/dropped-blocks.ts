import type { PlanEvaluator } from "../../terraform/configuration/evaluator.ts";
import { isImpureCall } from "../../terraform/configuration/planned-values.ts";
import { dependenceOf, dependentParts, isAwaited } from "../../terraform/hcl/evaluate/unknowns.ts";
import { type Origin, plain } from "../../terraform/hcl/evaluate/values.ts";
import { isMarked, type Plan, type PlannedResource } from "../../terraform/plan/plan.ts";
import { FUNCTION } from "../../terraform/resource.ts";

/** The AWS provider takes a new one of these for empty when its values are unknown, and drops it from the plan. */
export const FRAGILE_BLOCKS = ["vpc_config", "environment"] as const;

// Any change to one of these gives it new values.
const RECOMPUTED = /^(terraform_data|null_resource|aws_kms_ciphertext|aws_lambda_invocation|random_\w+|time_\w+)$/;

/** A block that an existing function's configuration has, or may have, and its plan lacks. */
export interface DroppedBlock {
  resource: PlannedResource;
  block: (typeof FRAGILE_BLOCKS)[number];
  /** "unseen": the function's HCL is not at hand, so it may have a dynamic block. */
  certainty: "certain" | "possible" | "unseen";
  /** The resources and data sources that its values wait for. */
  waitsFor: string[];
  /** A call such as `timestamp()` that keeps a value unknown in every plan. */
  neverKnown: string | undefined;
}

export function findDroppedBlocks(plan: Plan, evaluator: PlanEvaluator): DroppedBlock[] {
  const existing = plan.resources.filter(
    ({ mode, type, action }) => mode === "managed" && type === FUNCTION && (action === "update" || action === "no-op"),
  );
  return existing.flatMap((resource) =>
    FRAGILE_BLOCKS.flatMap((block): DroppedBlock[] => {
      if (plansBlock(resource, block) || isFilled(resource.before[block])) return [];
      if (evaluator.ignoresChanges(resource, block)) return [];
      const written = evaluator.argumentsOf(resource).get(block);
      if (written === undefined) {
        const isSeen = evaluator.blockOf(resource)?.isOutline === false;
        return isSeen ? [] : [{ resource, block, certainty: "unseen", waitsFor: [], neverKnown: undefined }];
      }
      const blocks = plain(written);
      const { origins, isSure } = dependenceOf(blocks);
      if (origins.length === 0 && isSure) return [];
      return [
        {
          resource,
          block,
          certainty: isSure ? "certain" : "possible",
          waitsFor: origins.filter((origin) => !isImpureCall(origin)).map(({ address }) => address),
          neverKnown: findNeverKnown(origins, plan, evaluator),
        },
      ];
    }),
  );
}

/** Whether the plan gives the resource this block, or says that it does not know yet. */
export function plansBlock(resource: PlannedResource, block: string): boolean {
  return isFilled(resource.values[block]) || isMarked(resource.unknown, block);
}

export function isFilled(blocks: unknown): boolean {
  return Array.isArray(blocks) && blocks.length > 0;
}

function findNeverKnown(origins: readonly Origin[], plan: Plan, evaluator: PlanEvaluator): string | undefined {
  const direct = origins.find(isImpureCall);
  if (direct) return direct.address;
  const queue = new Set(origins);
  for (const { address } of queue) {
    const resource = plan.at(address);
    if (resource === undefined || (resource.mode !== "data" && !RECOMPUTED.test(resource.type))) continue;
    const inputs = [...evaluator.argumentsOf(resource)]
      .filter(([name]) => !evaluator.ignoresChanges(resource, name))
      .flatMap(([, value]) => dependentParts(value).filter(isAwaited))
      .flatMap((part) => part.origins);
    const call = inputs.find(isImpureCall);
    if (call) return `${call.address} in ${address}`;
    for (const input of inputs) queue.add(input);
  }
  return undefined;
}
