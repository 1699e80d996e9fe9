import type { Host } from "../system/progress.ts";
import { readPlanArguments, tfvarsArguments } from "../terraform/plan/arguments.ts";
import { withPlanFile } from "../terraform/plan/plan-files.ts";
import type { Finding } from "../terraform/rules/rule.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { build } from "./build.ts";
import type { RuleOptions } from "./check/review.ts";
import { pull } from "./pull.ts";
import type { TfvarsOutcome } from "./shared/outcome.ts";
import { createApprover } from "./up/approval.ts";
import { describeRepairs, findRepairs, repair } from "./up/repair.ts";
import { Rollout, type Stage } from "./up/rollout.ts";
import { connectToLambda, type Verification, type VerifyOptions, verify } from "./verify.ts";

export interface UpOptions extends RuleOptions, VerifyOptions {
  yes?: boolean | undefined;
  /** Deploy this release, and build nothing. */
  release?: string | undefined;
  planArguments: readonly string[];
}

export interface UpResult {
  built: TfvarsOutcome;
  findings: Finding[];
  stages: Stage[];
  /** The functions whose code was put back. */
  repaired: string[];
  /** Undefined if a finding stopped the deployment. */
  verification: Verification | undefined;
}

export async function up(workspace: Workspace, options: UpOptions, host: Host): Promise<UpResult> {
  const typed = readPlanArguments(options.planArguments, ["-destroy", "-refresh-only"]);
  const planArguments = [...tfvarsArguments(workspace), ...typed];
  const approve = createApprover(options.yes === true, host);
  const built = await (options.release === undefined
    ? build(workspace, {}, host)
    : pull(workspace, options.release, host));

  return withPlanFile(async (planFile) => {
    const rollout = new Rollout({ workspace, rules: options, planFile, planArguments, approve, host });
    const repaired: string[] = [];
    const result = (verification?: Verification): UpResult => ({
      built,
      findings: rollout.findings,
      stages: rollout.stages,
      repaired,
      verification,
    });

    if (!(await rollout.run())) return result();
    const verification = await verify(workspace, options, host);
    const repairs = findRepairs(verification.verdicts);
    if (repairs.length === 0 || !(await approve(describeRepairs(repairs), "Put the code back?")))
      return result(verification);

    await repair(workspace, repairs, connectToLambda(workspace, options), host);
    repaired.push(...repairs.map(({ use }) => use.resource.address));
    // Terraform moves the aliases to the versions that were just published.
    if (repairs.some(({ publishes }) => publishes) && !(await rollout.run())) return result();
    return result(await verify(workspace, options, host));
  });
}
