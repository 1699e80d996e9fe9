import { codeOf } from "../system/errors.ts";
import { type Host, step, warn } from "../system/progress.ts";
import { TERRAFORM_FAILED, type TerraformBinary } from "../terraform/binary.ts";
import { PlanEvaluator } from "../terraform/configuration/evaluator.ts";
import { flagOf, retargeted } from "../terraform/plan/arguments.ts";
import type { Plan } from "../terraform/plan/plan.ts";
import { makePlan, type SavedPlan } from "../terraform/plan/plan-files.ts";
import { type DroppedBlock, findDroppedBlocks, plansBlock } from "./check/dropped-blocks.ts";

const TARGETING_WARNING = /\s*Warning: Resource targeting is in effect[\s\S]*?error\s+message\./;

/** Makes the plans of one `up`. Each plan overwrites the last one in `file`. */
export class PlanMaker {
  readonly #terraform: TerraformBinary;
  readonly #file: string;
  readonly #host: Host;
  #args: readonly string[];
  /** The resources that earlier stages applied, so that none is applied twice. */
  readonly #staged = new Set<string>();
  /** The blocks that `confirm` has looked for. */
  readonly #probed = new Set<string>();

  constructor(terraform: TerraformBinary, file: string, args: readonly string[], host: Host) {
    this.#terraform = terraform;
    this.#file = file;
    this.#args = args;
    this.#host = host;
  }

  whole(title: string, options?: { mayAbridge: boolean }): Promise<SavedPlan> {
    return step(this.#host, title, [], () => makePlan(this.#terraform, this.#file, this.#args, options));
  }

  /** The resources that these blocks need values from, and that no stage has applied yet. */
  targetsFor(dropped: readonly DroppedBlock[]): string[] {
    const awaited = dropped.flatMap(({ waitsFor, neverKnown }) => (neverKnown === undefined ? waitsFor : []));
    return [...new Set(awaited)].filter((address) => !this.#staged.has(address));
  }

  /** A targeted plan of the resources that these blocks need, or of those that must be applied even earlier. */
  async stage(whole: Plan, dropped: readonly DroppedBlock[]): Promise<SavedPlan> {
    let targets = this.targetsFor(dropped);
    for (;;) {
      const saved = await this.only(whole, targets, "Plan the values first");
      // A target may depend on a function that itself waits for a value.
      const evaluator = await PlanEvaluator.load(saved.plan, this.#terraform.settings.dir());
      const earlier = this.targetsFor(findDroppedBlocks(saved.plan, evaluator));
      if (earlier.length === 0 || earlier.length >= targets.length) {
        for (const address of targets) this.#staged.add(address);
        return saved;
      }
      targets = earlier;
    }
  }

  /** A plan of `targets`, and of what they depend on. */
  async only(whole: Plan, targets: readonly string[], title = "Plan the code alone"): Promise<SavedPlan> {
    // Terraform refuses a targeted plan that leaves out a pending move.
    const moves = (whole.json.resource_changes ?? []).flatMap(({ address, previous_address: from }) =>
      from === undefined ? [] : [from, address],
    );
    const saved = await this.#plan(title, retargeted(this.#args, [...targets, ...moves]));
    return { ...saved, text: saved.text.replace(TARGETING_WARNING, "") };
  }

  /** After a plan that turned out to be stale, and so may have been a stage that was not applied. */
  forgetStages(): void {
    this.#staged.clear();
  }

  /** Drops a `-replace` that has been carried out, or every later plan would replace the resource again. */
  noteCreated(address: string): void {
    this.#args = this.#args.filter((arg) => arg !== `-replace=${address}`);
  }

  /**
   * Which of these blocks the configuration really has. The provider keeps a block in the plan of a new function, so
   * a plan that would replace the functions tells. That plan is never applied.
   */
  async confirm(candidates: readonly DroppedBlock[]): Promise<DroppedBlock[]> {
    const keyOf = ({ resource, block }: DroppedBlock): string => `${resource.address} ${block}`;
    const unchecked = candidates.filter((candidate) => !this.#probed.has(keyOf(candidate)));
    if (unchecked.length === 0) return [];
    for (const candidate of unchecked) this.#probed.add(keyOf(candidate));
    const addresses = [...new Set(unchecked.map(({ resource }) => resource.address))];
    const args = [
      ...this.#args.filter((arg) => flagOf(arg) !== "-replace"),
      ...addresses.map((one) => `-replace=${one}`),
    ];
    try {
      const { plan } = await this.#plan(
        "Look for blocks that were left out",
        retargeted(args, addresses),
        `${this.#file}-probe`,
      );
      return unchecked.filter(({ resource, block }) => plansBlock(plan.at(resource.address) ?? resource, block));
    } catch (error) {
      // prevent_destroy forbids even planning that.
      if (codeOf(error) !== TERRAFORM_FAILED) throw error;
      for (const { resource, block } of unchecked) {
        warn(
          this.#host,
          "block-unconfirmed",
          `${resource.address} has no ${block} block in Lambda, and no plan can tell whether it should`,
        );
      }
      return [];
    }
  }

  #plan(title: string, args: readonly string[], file = this.#file): Promise<SavedPlan> {
    return step(this.#host, title, [], () => makePlan(this.#terraform, file, args));
  }
}
