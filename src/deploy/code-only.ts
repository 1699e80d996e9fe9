import type { Rollback } from "../releases/choose/rollback-target.ts";
import { ShipError } from "../system/errors.ts";
import { type Host, warn } from "../system/progress.ts";
import { listSome, plural } from "../system/text.ts";
import { commandLine } from "../terraform/next-steps.ts";
import { findPackageUses } from "../terraform/package-use.ts";
import { type Action, actionOf, type Plan } from "../terraform/plan/plan.ts";
import type { SavedPlan } from "../terraform/plan/plan-files.ts";
import { ALIAS, FUNCTION, LAYER, listOf, textOf } from "../terraform/resource.ts";
import { SIGNING_JOB } from "../terraform/signing.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { ChangeFilter } from "./rollout.ts";

/** Keeps a rollback to our functions, layers and aliases, since the rest of the plan may be what broke. */
export class CodeOnlyFilter implements ChangeFilter {
  /** The changes of the last plan that were not applied, by address. */
  left: Record<string, Action> = {};
  bypassesTerraform = false;
  readonly #workspace: Workspace;
  readonly #rollback: Rollback;
  readonly #host: Host;

  constructor(workspace: Workspace, rollback: Rollback, host: Host) {
    this.#workspace = workspace;
    this.#rollback = rollback;
    this.#host = host;
  }

  async narrow(whole: SavedPlan, planOnly: (targets: string[]) => Promise<SavedPlan>): Promise<SavedPlan | undefined> {
    const ours = this.#findOurs(whole.plan);
    const othersIn = (plan: Plan): [string, Action][] => changesOf(plan).filter(([address]) => !ours.has(address));
    const others = othersIn(whole.plan);
    const targets = changesOf(whole.plan).flatMap(([address]) => (ours.has(address) ? address : []));
    this.#leave(others);
    if (others.length === 0) return whole;
    if (targets.length === 0) return undefined;

    // A targeted plan also holds the changes of whatever its targets depend on.
    const targeted = await planOnly(targets);
    const dependencies = othersIn(targeted.plan).map(([address]) => address);
    if (dependencies.length === 0) return targeted;
    const needsTerraform = targets.filter((address) => cannotBypass(whole.plan, address));
    if (needsTerraform.length > 0) throw this.#entangled(needsTerraform, dependencies);
    warn(
      this.#host,
      "state-behind",
      `Terraform cannot update the functions without changing ${listSome(dependencies)}, so their code is set through Lambda's API; the state catches up at the next apply`,
    );
    this.left = Object.fromEntries(changesOf(whole.plan));
    this.bypassesTerraform = true;
    return undefined;
  }

  #findOurs(plan: Plan): Set<string> {
    const { artifacts, target, only } = this.#rollback;
    const isRestored = (name: string): boolean =>
      Object.hasOwn(target.packages, name) && (only?.includes(name) ?? true);
    const uses = findPackageUses(plan.resources, artifacts);
    const restoredUses = uses.filter(({ name }) => isRestored(name));
    const restored = restoredUses.map(({ resource }) => resource);
    const signingJobs = restoredUses.flatMap(({ signingJob }) => signingJob ?? []);
    // When a layer gets a new version, functions of other packages must be updated to use it.
    const oldLayers = restored.flatMap(({ type, action, before }) =>
      type === LAYER && action !== "no-op" ? String(before.arn) : [],
    );
    const followers = plan.resources.filter(
      (one) =>
        one.type === FUNCTION &&
        listOf({ ...one, values: one.before }, "layers").some((arn) => oldLayers.includes(arn)),
    );
    const holders = [...restored, ...followers];
    const names = holders.flatMap((one) => [textOf(one, "function_name"), textOf(one, "arn")]).filter(Boolean);
    const aliases = plan.resources.filter((one) => one.type === ALIAS && names.includes(textOf(one, "function_name")));
    return new Set([...holders, ...aliases, ...signingJobs].map(({ address }) => address));
  }

  #leave(others: readonly [string, Action][]): void {
    const isNews = others.some(([address]) => !Object.hasOwn(this.left, address));
    this.left = Object.fromEntries(others);
    if (!isNews) return;
    const heading = `The plan has ${plural(others.length, "other change")}, which only --all applies:`;
    const lines = others.map(([address, action]) => `  ${action} ${address}`);
    this.#host.notify({ type: "text", text: ["", heading, ...lines].join("\n") });
  }

  #entangled(addresses: readonly string[], dependencies: readonly string[]): ShipError {
    const { target, only } = this.#rollback;
    const command = `rollback ${target.id}${only ? ` --only ${only.join(",")}` : ""} --apply --all`;
    return new ShipError({
      code: "rollback-entangled",
      message: `Terraform cannot change ${listSome(addresses)} without also changing ${listSome(dependencies)}`,
      fix: `check out the configuration that was last applied, and try again; or review the whole plan with ${commandLine(command, this.#workspace)}`,
    });
  }
}

function changesOf({ changes }: Plan): [string, Action][] {
  return changes
    .filter(({ mode }) => mode === "managed")
    .map(({ address, change }) => [address, actionOf(change.actions)]);
}

/**
 * Without Terraform we only replace code and move aliases. A resource that we created would be missing from the state.
 */
function cannotBypass(plan: Plan, address: string): boolean {
  const resource = plan.at(address);
  return resource?.type === LAYER || resource?.type === SIGNING_JOB || resource?.action === "create";
}
