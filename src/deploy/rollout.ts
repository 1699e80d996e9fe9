// Decides what is applied, and in which order. Each state is a method that returns the next state:
//
//   plan           → check, or done if a rollback leaves Terraform nothing to do
//   check          → stopped, apply-stage, apply-plan or confirm-blocks
//   apply-stage    → plan
//   apply-plan     → done, or plan if a block may be missing from what was applied, or the plan was stale
//   confirm-blocks → done or stopped
//
// It ends because no resource is staged twice, and after a whole apply only a plan that adds a block is applied.

import type { RuleId } from "../system/codes.ts";
import { type Host, note, step, warn } from "../system/progress.ts";
import { redact } from "../system/secrets.ts";
import { type ApplyOutcome, applyPlan } from "../terraform/apply.ts";
import { TerraformBinary } from "../terraform/binary.ts";
import { applyArguments } from "../terraform/plan/arguments.ts";
import { type Action, actionOf, type Plan } from "../terraform/plan/plan.ts";
import type { SavedPlan } from "../terraform/plan/plan-files.ts";
import type { Resource } from "../terraform/resource.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { type Approve, notApproved } from "./approval.ts";
import { type DroppedBlock, plansBlock } from "./check/dropped-blocks.ts";
import { type Finding, isBlocking } from "./check/finding.ts";
import { noteRetiredRuntimes } from "./check/retired-runtimes.ts";
import type { RuleOptions } from "./check/review.ts";
import { PlanMaker } from "./plan-maker.ts";
import { explainStage, isUnremarkable, reviewForStages, unfixableBlock } from "./stages.ts";

/** One apply: what it was to do, by address. */
export type Stage = Record<string, Action>;

/** Limits what a rollout changes. */
export interface ChangeFilter {
  /** The part of the whole plan to apply, if there is one. */
  narrow(whole: SavedPlan, planOnly: (targets: string[]) => Promise<SavedPlan>): Promise<SavedPlan | undefined>;
}

export interface RolloutOptions {
  workspace: Workspace;
  rules: RuleOptions;
  planFile: string;
  planArguments: readonly string[];
  approve: Approve;
  filter?: ChangeFilter | undefined;
  /** Judges a plan that has passed the rules. */
  judge?: ((plan: Plan) => Promise<Finding[]>) | undefined;
  /** Whether to wait while another run holds the state's lock, rather than fail. */
  waitsForLock?: boolean | undefined;
  /** Called before each apply, with the resources that it starts from. */
  beforeChange(state: readonly Resource[]): Promise<void>;
  /** Called when another run has changed the state between a plan and its apply, which then did nothing. */
  onOvertaken?(): Promise<void>;
  host: Host;
}

type Blocks = readonly DroppedBlock[];

/** `leftOut` are the blocks that the last apply may have missed. `dropped` are those that this plan may miss. */
type ActiveState =
  | { name: "plan"; leftOut: Blocks }
  | { name: "check"; saved: SavedPlan; leftOut: Blocks }
  | { name: "apply-stage"; whole: Plan; dropped: Blocks }
  | { name: "apply-plan"; saved: SavedPlan; dropped: Blocks }
  | { name: "confirm-blocks"; dropped: Blocks };

type State = ActiveState | { name: "done" } | { name: "stopped" };

const START: State = { name: "plan", leftOut: [] };

/** Plans and applies until the configuration is live. */
export class Rollout {
  readonly stages: Stage[] = [];
  /** The resources as they were before the first apply. */
  before: readonly Resource[] | undefined;
  readonly #options: RolloutOptions;
  readonly #terraform: TerraformBinary;
  readonly #plans: PlanMaker;
  readonly #findings = new Map<string, Finding>();
  #hasFailedOnBlocks = false;

  constructor(options: RolloutOptions) {
    const { workspace, planFile, planArguments, waitsForLock, host } = options;
    this.#options = options;
    this.#terraform = new TerraformBinary(workspace.terraform, host, { waitsForLock });
    this.#plans = new PlanMaker(this.#terraform, planFile, planArguments, host);
  }

  /** The findings of every plan, except those about blocks that a stage has since fixed. */
  get findings(): Finding[] {
    return [...this.#findings.values()];
  }

  /** "stopped" means by a finding. */
  async run(): Promise<"done" | "stopped"> {
    let state = START;
    while (state.name !== "done" && state.name !== "stopped") state = await this.#next(state);
    return state.name;
  }

  #next(state: ActiveState): Promise<State> {
    switch (state.name) {
      case "plan":
        return this.#plan(state.leftOut);
      case "check":
        return this.#check(state.saved, state.leftOut);
      case "apply-stage":
        return this.#applyStage(state.whole, state.dropped);
      case "apply-plan":
        return this.#applyPlan(state.saved, state.dropped);
      case "confirm-blocks":
        return this.#confirmBlocks(state.dropped);
    }
  }

  async #plan(leftOut: Blocks): Promise<State> {
    const { filter } = this.#options;
    const whole = await this.#plans.whole(this.stages.length === 0 ? "Plan" : "Plan again", { mayAbridge: true });
    if (this.before === undefined) noteRetiredRuntimes(whole.plan, this.#options.host);
    if (this.stages.length === 0) this.before = whole.plan.priorResources;
    const saved = filter ? await filter.narrow(whole, (targets) => this.#plans.only(whole.plan, targets)) : whole;
    return saved === undefined ? { name: "done" } : { name: "check", saved, leftOut };
  }

  async #check(saved: SavedPlan, leftOut: Blocks): Promise<State> {
    const { workspace, rules, judge, host } = this.#options;
    const options = { workspace, rules, trustsTfvars: true };
    const { plan, findings, dropped } = await step(host, "Check", [], async () => {
      // An abridged plan can only be cleared. If anything in it draws attention, the plan in full is judged.
      if (saved.inFull && (await isUnremarkable(saved.plan, options, host)))
        return { plan: saved.plan, findings: [], dropped: [] };
      const { plan: full } = (await saved.inFull?.()) ?? saved;
      return { plan: full, ...(await reviewForStages(full, this.#plans, options, host)) };
    });
    this.#note(findings);
    if (judge && !this.#isBlocked()) this.#note(await judge(plan));
    if (this.#isBlocked()) return { name: "stopped" };
    if (this.#plans.targetsFor(dropped).length > 0) return { name: "apply-stage", whole: plan, dropped };

    // Some configurations show a change in every plan. Applying that again would never end.
    const isWorthApplying = leftOut.length === 0 || leftOut.some((block) => isAdded(plan, block));
    if (plan.hasChanges && isWorthApplying) return { name: "apply-plan", saved: { ...saved, plan }, dropped };
    return { name: "confirm-blocks", dropped };
  }

  async #applyStage(whole: Plan, dropped: Blocks): Promise<State> {
    await this.#apply(await this.#plans.stage(whole, dropped), explainStage(dropped, whole));
    return START;
  }

  async #applyPlan(saved: SavedPlan, dropped: Blocks): Promise<State> {
    if ((await this.#apply(saved)) !== "complete") return START;
    return dropped.length === 0 ? { name: "done" } : { name: "plan", leftOut: dropped };
  }

  async #confirmBlocks(dropped: Blocks): Promise<State> {
    const missing = await this.#plans.confirm(dropped.filter(({ certainty }) => certainty !== "unseen"));
    this.#note(missing.map(unfixableBlock));
    return { name: this.#isBlocked() ? "stopped" : "done" };
  }

  #isBlocked(): boolean {
    return this.findings.some((finding) => isBlocking(finding, this.#options.rules));
  }

  #note(findings: readonly Finding[]): void {
    for (const finding of findings) {
      const { rule, address, message, fix } = finding;
      const key = JSON.stringify([rule, address, message]);
      if (!this.#findings.has(key) && !isBlocking(finding, this.#options.rules)) {
        warn(this.#options.host, rule as RuleId, `${address}: ${message}\n  fix: ${fix}`);
      }
      this.#findings.set(key, finding);
    }
  }

  async #apply(saved: SavedPlan, preface?: string): Promise<ApplyOutcome> {
    const { workspace, approve, planArguments, beforeChange, host } = this.#options;
    if (!saved.plan.hasChanges) return "complete";
    const account = [preface, redact(saved.text)].filter(Boolean).join("\n\n");
    if (!(await approve(account, preface ? "Apply this stage?" : "Apply this plan?")))
      throw notApproved(this.stages.length);
    await beforeChange(saved.plan.priorResources);

    const stage = Object.fromEntries(
      saved.plan.changes.map(({ address, change }) => [address, actionOf(change.actions)]),
    );
    this.stages.push(stage);
    const args = applyArguments(saved.plan, workspace.terraform.varFiles(), planArguments);
    const onCreated = (address: string): void => this.#plans.noteCreated(address);
    const options = { args, mayDropBlocks: !this.#hasFailedOnBlocks, onCreated };
    const outcome = await step(host, "Apply", Object.keys(stage), () =>
      applyPlan(this.#terraform, saved, options, host),
    );
    if (outcome === "incomplete") {
      this.#hasFailedOnBlocks = true;
      note(host, "a function's new block was missing from that plan, so the function was not updated; planning again");
    }
    if (outcome === "stale") {
      this.stages.pop();
      this.#plans.forgetStages();
      await this.#options.onOvertaken?.();
      note(host, "another run has changed the state since that plan was made; planning again");
    }
    return outcome;
  }
}

function isAdded(plan: Plan, { resource, block }: DroppedBlock): boolean {
  const planned = plan.at(resource.address);
  return planned !== undefined && plansBlock(planned, block);
}
