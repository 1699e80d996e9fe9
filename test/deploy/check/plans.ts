import { findDroppedBlocks } from "../../../src/deploy/check/dropped-blocks.ts";
import { applyRules } from "../../../src/deploy/check/rules/index.ts";
import { PlanEvaluator } from "../../../src/terraform/configuration/evaluator.ts";
import { parsePlan } from "../../../src/terraform/plan/plan.ts";
import { Project } from "../../rig/project.ts";

const ADDRESS = /^(?:(module\..*?)\.)?(data\.)?(?!module\.)(\w+)\.(\w+)(?:\[([^\]]+)\])?$/;

/** An entry of `resource_changes`. */
export function change(address, action, after = {}, { reason = undefined, ...more } = {}) {
  const [, module_address, data, type, name, index] = ADDRESS.exec(address);
  return {
    ...{ address, module_address, mode: data ? "data" : "managed", type, name, action_reason: reason },
    index: index && JSON.parse(index),
    change: { actions: action.split("+"), before: action === "create" ? null : after, after, ...more },
  };
}

export function planJson(resource_changes, more = {}) {
  return JSON.stringify({ format_version: "1.2", planned_values: {}, resource_changes, ...more });
}

/** What the rules make of a plan, beside these files. */
export async function review(changes, { files = {}, expected = undefined, artifacts = undefined, ...more } = {}) {
  const { dir } = new Project(files);
  const plan = parsePlan(planJson(changes, more), "the plan");
  const evaluator = await PlanEvaluator.load(plan, dir);
  const findings = applyRules({ plan, evaluator, dir, artifacts, expected });
  return { findings, dropped: findDroppedBlocks(plan, evaluator) };
}
