import { type DroppedBlock, findDroppedBlocks, plansBlock } from "../check/dropped-blocks.ts";
import { type Finding, isBlocking } from "../check/finding.ts";
import { ignoredRules, type RuleOptions, reviewPlan } from "../check/review.ts";
import { describeNeverKnown } from "../check/rules/unknown-block.ts";
import { type Host, step, warn } from "../system/progress.ts";
import { redact } from "../system/secrets.ts";
import { listSome, plural } from "../system/text.ts";
import { applyPlan } from "../terraform/apply.ts";
import { TerraformBinary } from "../terraform/binary.ts";
import { applyArguments } from "../terraform/plan/arguments.ts";
import { type Action, actionOf, type Plan } from "../terraform/plan/plan.ts";
import type { SavedPlan } from "../terraform/plan/plan-files.ts";
import type { Resource } from "../terraform/resource.ts";
import { isIgnored } from "../workspace/ignored-rules.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { type Approve, notApproved } from "./approval.ts";
import { Planner } from "./rollout-plans.ts";

/** One apply: what it was to do, by address. */
export type Stage = Record<string, Action>;

/** Limits what a rollout changes. */
export interface Scope {
  /** The part of the whole plan to apply, if there is one. */
  narrow(whole: SavedPlan, planOnly: (targets: string[]) => Promise<SavedPlan>): Promise<SavedPlan | undefined>;
  /** Whether `narrow` found that Terraform cannot keep to the scope, so that the code must be set without it. */
  readonly bypassesTerraform: boolean;
}

export interface RolloutOptions {
  workspace: Workspace;
  rules: RuleOptions;
  planFile: string;
  planArguments: readonly string[];
  approve: Approve;
  scope: Scope | undefined;
  /** Called before each apply, with the resources that it starts from. */
  beforeChange(state: readonly Resource[]): Promise<void>;
  host: Host;
}

/** Plans and applies until the configuration is live. */
export class Rollout {
  readonly stages: Stage[] = [];
  readonly #options: RolloutOptions;
  readonly #terraform: TerraformBinary;
  readonly #planner: Planner;
  readonly #findings = new Map<string, Finding>();
  #hasFailedOnBlocks = false;

  constructor(options: RolloutOptions) {
    const { workspace, planFile, planArguments, host } = options;
    this.#options = options;
    this.#terraform = new TerraformBinary(workspace.terraform, host);
    this.#planner = new Planner(this.#terraform, planFile, planArguments, host);
  }

  /** All that the plans showed, except for the blocks that stages dealt with. */
  get findings(): Finding[] {
    return [...this.#findings.values()];
  }

  /**
   * Resolves to false if a finding stopped it. `doubts` are the blocks that the last apply may have left out.
   * Each round stages new targets, or applies a block that was in doubt, so it ends.
   */
  async run(doubts: readonly DroppedBlock[] = []): Promise<boolean> {
    const { scope } = this.#options;
    const whole = await this.#planner.whole(this.stages.length === 0 ? "Plan" : "Plan again");
    const saved = scope ? await scope.narrow(whole, (targets) => this.#planner.only(whole.plan, targets)) : whole;
    if (saved === undefined) return true;
    const { plan } = saved;
    const suspects = await step(this.#options.host, "Check", [], () => this.#review(plan));
    if (this.#isBlocked()) return false;
    // No apply will settle a doubt about one of these, so it is settled before any.
    this.#refuse(await this.#planner.confirm(suspects.filter(({ neverKnown }) => neverKnown !== undefined)));
    if (this.#isBlocked()) return false;
    const dropped = suspects.filter(({ neverKnown }) => neverKnown === undefined);

    const targets = this.#planner.targetsFor(dropped);
    if (targets.length > 0) {
      await this.#apply(await this.#planner.stage(plan, targets), explainStage(dropped, plan));
      return this.run();
    }
    // A plan that only settles doubts is not applied for the sake of a change that every plan shows.
    const isDue = doubts.length === 0 || doubts.some(({ resource, block }) => isAdded(plan, resource.address, block));
    if (plan.hasChanges && isDue) {
      if (!(await this.#apply(saved))) return this.run();
      return dropped.length === 0 || this.run(dropped);
    }
    this.#refuse(await this.#planner.confirm(dropped.filter(({ certainty }) => certainty !== "unseen")));
    return !this.#isBlocked();
  }

  #isBlocked(): boolean {
    return this.findings.some((finding) => isBlocking(finding, this.#options.rules));
  }

  /** Notes the plan's findings, and resolves to the blocks that it drops, or may. */
  async #review(plan: Plan): Promise<DroppedBlock[]> {
    const { workspace, rules, host } = this.#options;
    const ignore = ignoredRules(workspace, rules);
    const review = await reviewPlan(
      plan,
      {
        workspace,
        dir: workspace.terraform.dir,
        ignore,
        trustsTfvars: true,
        allowOldCode: rules.allowOldCode === true,
      },
      host,
    );
    for (const finding of review.findings) if (finding.rule !== "unknown-block") this.#note(finding);
    const dropped = findDroppedBlocks(plan, review.evaluator).filter(
      ({ resource }) => !isIgnored(ignore, "unknown-block", resource.address),
    );
    this.#refuse(dropped.filter((one) => one.certainty === "certain" && this.#planner.targetsFor([one]).length === 0));
    return dropped;
  }

  #refuse(hopeless: readonly DroppedBlock[]): void {
    for (const dropped of hopeless) this.#note({ rule: "unknown-block", ...describeNeverKnown(dropped) });
  }

  #note(finding: Finding): void {
    const { rule, address, message, fix } = finding;
    const key = JSON.stringify([rule, address, message]);
    if (!this.#findings.has(key) && !isBlocking(finding, this.#options.rules)) {
      warn(this.#options.host, rule, `${address}: ${message}  [${rule}]\n  fix: ${fix}`);
    }
    this.#findings.set(key, finding);
  }

  /** Resolves to false if the provider failed on a dropped block, which the next plan will have. */
  async #apply(saved: SavedPlan, preface?: string): Promise<boolean> {
    const { workspace, approve, planArguments, beforeChange, host } = this.#options;
    if (!saved.plan.hasChanges) return true;
    const account = [preface, redact(saved.text)].filter(Boolean).join("\n\n");
    if (!(await approve(account, preface ? "Apply this stage?" : "Apply this plan?")))
      throw notApproved(this.stages.length);
    await beforeChange(saved.plan.priorResources);

    const stage = Object.fromEntries(
      saved.plan.changes.map(({ address, change }) => [address, actionOf(change.actions)]),
    );
    this.stages.push(stage);
    const args = applyArguments(saved.plan, workspace.terraform.varFiles, planArguments);
    const onCreated = (address: string): void => this.#planner.noteCreated(address);
    const options = { args, mayDropBlocks: !this.#hasFailedOnBlocks, onCreated };
    const outcome = await step(host, "Apply", Object.keys(stage), () =>
      applyPlan(this.#terraform, saved, options, host),
    );
    if (outcome === "complete") return true;
    this.#hasFailedOnBlocks = true;
    warn(
      host,
      "planning-again",
      "a function's new block was missing from that plan, so the function was not updated; planning again",
    );
    return false;
  }
}

function isAdded(plan: Plan, address: string, block: string): boolean {
  const resource = plan.at(address);
  return resource !== undefined && plansBlock(resource, block);
}

function explainStage(dropped: readonly DroppedBlock[], whole: Plan): string {
  const waiting = dropped.filter(({ waitsFor }) => waitsFor.length > 0);
  return [
    `Terraform cannot plan ${listSome(waiting.map(({ resource, block }) => `the ${block} of ${resource.address}`))} until its values exist.`,
    `This stage applies those. The whole plan has ${plural(whole.changes.length, "change")}; the rest is shown next.`,
  ].join("\n");
}
