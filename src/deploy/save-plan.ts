import { readFileSync, rmSync } from "node:fs";
import { writeAtomically } from "../system/files/atomic.ts";
import { type Host, step } from "../system/progress.ts";
import { redact } from "../system/secrets.ts";
import { TerraformBinary } from "../terraform/binary.ts";
import { readPlanArguments, tfvarsArguments } from "../terraform/plan/arguments.ts";
import { withPlanFile } from "../terraform/plan/plan-files.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { isBlocking } from "./check/finding.ts";
import { noteRetiredRuntimes } from "./check/retired-runtimes.ts";
import type { Review, RuleOptions } from "./check/review.ts";
import { PlanMaker } from "./plan-maker.ts";
import { explainStage, reviewForStages } from "./stages.ts";
import { requireTfvars } from "./verify/verify.ts";

export interface SavePlanOptions extends RuleOptions {
  /** An absolute path. */
  out: string;
  planArguments?: readonly string[] | undefined;
}

export interface SavedReview extends Review {
  /** What the file holds. Undefined if a finding kept it from being saved. */
  saved: "plan" | "stage" | undefined;
}

/** `check --out`: saves the plan that `up` would apply first, for a pipeline that reviews each plan. */
export function savePlan(workspace: Workspace, options: SavePlanOptions, host: Host): Promise<SavedReview> {
  const args = [...tfvarsArguments(workspace), ...readPlanArguments(options.planArguments ?? [])];
  requireTfvars(workspace);
  return withPlanFile(async (file) => {
    const plans = new PlanMaker(new TerraformBinary(workspace.terraform, host), file, args, host);
    const whole = await plans.whole("Plan");
    noteRetiredRuntimes(whole.plan, host);
    const { dropped, ...review } = await step(host, "Check", [], () =>
      reviewForStages(whole.plan, plans, { workspace, rules: options, trustsTfvars: false }, host),
    );
    if (review.findings.some((finding) => isBlocking(finding, options))) {
      // Delete the plan of an earlier run, so that a pipeline cannot apply it if this run saves none.
      rmSync(options.out, { force: true });
      return { ...review, saved: undefined };
    }
    const needsStage = plans.targetsFor(dropped).length > 0;
    const { text } = needsStage ? await plans.stage(whole.plan, dropped) : whole;
    const account = [needsStage && explainStage(dropped, whole.plan), redact(text)].filter(Boolean).join("\n\n");
    host.notify({ type: "text", text: `\n${account}\n` });
    writeAtomically(options.out, readFileSync(file), { mode: 0o600 });
    return { ...review, saved: needsStage ? "stage" : "plan" };
  });
}
