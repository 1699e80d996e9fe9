import { isMarked, type Plan, type PlannedResource } from "../plan/plan.ts";
import { FUNCTION } from "../resource.ts";
import { isImpureCall } from "./after-plan/functions.ts";
import { derivedFrom, hiddenIn, isMapping, type Value } from "./after-plan/values.ts";
import type { Evaluator } from "./evaluator.ts";

/** The AWS provider takes a new one of these for empty when its values are unknown, and drops it from the plan. */
const FRAGILE_BLOCKS = ["vpc_config", "environment"] as const;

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

export function findDroppedBlocks(plan: Plan, evaluator: Evaluator): DroppedBlock[] {
  const existing = plan.resources.filter(
    ({ mode, type, action }) => mode === "managed" && type === FUNCTION && (action === "update" || action === "no-op"),
  );
  return existing.flatMap((resource) =>
    FRAGILE_BLOCKS.flatMap((block): DroppedBlock[] => {
      if (plansBlock(resource, block) || isFilled(resource.before[block])) return [];
      if (evaluator.ignoresChanges(resource, block)) return [];
      const written = evaluator.argumentsOf(resource)[block];
      if (written === undefined) {
        const isSeen = evaluator.blockOf(resource)?.isOutline === false;
        return isSeen ? [] : [{ resource, block, certainty: "unseen", waitsFor: [], neverKnown: undefined }];
      }
      const { causes, isSure } = derivedFrom(written);
      if (causes.length === 0 && isSure && !holdsError(written)) return [];
      // The plan would show a block whose very presence is unknown, so there we have misread the condition.
      const isPresent = Array.isArray(written) && written.some(isMapping);
      return [
        {
          resource,
          block,
          certainty: isPresent && isSure && causes.length > 0 ? "certain" : "possible",
          waitsFor: causes.filter((cause) => !isImpureCall(cause)),
          neverKnown: findNeverKnown(causes, plan, evaluator),
        },
      ];
    }),
  );
}

/** Whether the plan gives the resource this block, or says that it does not know yet. */
export function plansBlock(resource: PlannedResource, block: string): boolean {
  return isFilled(resource.values[block]) || isMarked(resource.unknown, block);
}

function isFilled(blocks: unknown): boolean {
  return Array.isArray(blocks) && blocks.length > 0;
}

/** Terraform planned without an error, so one here is something that we misread. */
function holdsError(value: Value): boolean {
  return value === undefined || ((Array.isArray(value) || isMapping(value)) && Object.values(value).some(holdsError));
}

function findNeverKnown(causes: readonly string[], plan: Plan, evaluator: Evaluator): string | undefined {
  const direct = causes.find(isImpureCall);
  if (direct) return direct;
  const queue = new Set(causes);
  for (const address of queue) {
    const cause = plan.at(address);
    if (cause === undefined || (cause.mode !== "data" && !RECOMPUTED.test(cause.type))) continue;
    const inputs = Object.entries(evaluator.argumentsOf(cause))
      .filter(([name]) => !evaluator.ignoresChanges(cause, name))
      .flatMap(([, value]) => hiddenIn(value))
      .flatMap((hidden) => (hidden.isSure ? hidden.causes : []));
    const call = inputs.find(isImpureCall);
    if (call) return `${call} in ${address}`;
    for (const input of inputs) queue.add(input);
  }
  return undefined;
}
