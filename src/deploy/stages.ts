// A stage is a targeted apply that creates the values which a function's new block waits for.

import type { Host } from "../system/progress.ts";
import { listSome, plural } from "../system/text.ts";
import type { Plan } from "../terraform/plan/plan.ts";
import { isIgnored } from "../workspace/ignored-rules.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { type DroppedBlock, findDroppedBlocks } from "./check/dropped-blocks.ts";
import { type Finding, isBlocking } from "./check/finding.ts";
import { ignoredRules, type Review, type RuleOptions, reviewPlan } from "./check/review.ts";
import { describeNeverKnown } from "./check/rules/unknown-block.ts";
import type { PlanMaker } from "./plan-maker.ts";

export interface StageReview extends Review {
  /** The blocks that the plan may drop, and that a later plan can have. They are not among the findings. */
  dropped: DroppedBlock[];
}

interface ReviewSettings {
  workspace: Workspace;
  rules: RuleOptions;
  trustsTfvars: boolean;
}

async function reviewWithBlocks(
  plan: Plan,
  { workspace, rules, trustsTfvars }: ReviewSettings,
  host: Host,
): Promise<StageReview> {
  const ignore = ignoredRules(workspace, rules);
  const allowOldCode = rules.allowOldCode === true;
  const dir = workspace.terraform.dir();
  const review = await reviewPlan(plan, { workspace, dir, ignore, trustsTfvars, allowOldCode }, host);
  const dropped = findDroppedBlocks(plan, review.evaluator).filter(
    ({ resource }) => !isIgnored(ignore, "unknown-block", resource.address),
  );
  return { ...review, dropped };
}

/** Whether the plan has no finding, and no block that may be dropped. */
export async function isUnremarkable(plan: Plan, settings: ReviewSettings, host: Host): Promise<boolean> {
  const { findings, dropped } = await reviewWithBlocks(plan, settings, host);
  return findings.length + dropped.length === 0;
}

/** Reviews a plan like `check`, except that a dropped block is a finding only if no stage can help it. */
export async function reviewForStages(
  plan: Plan,
  plans: PlanMaker,
  settings: ReviewSettings,
  host: Host,
): Promise<StageReview> {
  const { rules } = settings;
  const { dropped: all, ...review } = await reviewWithBlocks(plan, settings, host);
  const findings = [
    ...review.findings.filter(({ rule }) => rule !== "unknown-block"),
    ...all.filter((one) => one.certainty === "certain" && plans.targetsFor([one]).length === 0).map(unfixableBlock),
  ];
  if (!findings.some((finding) => isBlocking(finding, rules))) {
    // `timestamp()` is unknown in every plan, so applying in stages cannot help: find out before the first apply.
    const missing = await plans.confirm(all.filter(({ neverKnown }) => neverKnown !== undefined));
    findings.push(...missing.map(unfixableBlock));
  }
  return { findings, ignored: review.ignored, dropped: all.filter(({ neverKnown }) => neverKnown === undefined) };
}

export function unfixableBlock(dropped: DroppedBlock): Finding {
  return { rule: "unknown-block", ...describeNeverKnown(dropped) };
}

export function explainStage(dropped: readonly DroppedBlock[], whole: Plan): string {
  const waiting = dropped.filter(({ waitsFor }) => waitsFor.length > 0);
  return [
    `Terraform cannot plan ${listSome(waiting.map(({ resource, block }) => `the ${block} of ${resource.address}`))} until its values exist.`,
    `This stage applies those. The whole plan has ${plural(whole.changes.length, "change")}; the rest is planned next.`,
  ].join("\n");
}
