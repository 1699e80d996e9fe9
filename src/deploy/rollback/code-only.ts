import { isDeepStrictEqual } from "node:util";
import type { Rollback } from "../../releases/choose/rollback-target.ts";
import { ShipError } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import { listSome, plural } from "../../system/text.ts";
import { findPackageUses } from "../../terraform/package-use.ts";
import { type Action, actionOf, isMarked, type Plan } from "../../terraform/plan/plan.ts";
import type { SavedPlan } from "../../terraform/plan/plan-files.ts";
import { ALIAS, CODE_ARGUMENTS, FUNCTION, LAYER, listOf, textOf } from "../../terraform/resource.ts";
import { SIGNING_JOB } from "../../terraform/signing.ts";
import { findVersionPointers } from "../../terraform/version-pointers.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { ChangeFilter } from "../rollout.ts";
import { isRestored } from "./functions.ts";
import { rollbackCommand } from "./remainders.ts";

/** What a plan may change in a function and still change only its code. */
const CODE_RESULTS = /^(version|qualified_(invoke_)?arn|last_modified|source_code_size|signing_\w+|layers)$/;

/** Keeps a rollback to the code and what points at versions, since the rest of the plan may be what broke. */
export class CodeOnlyFilter implements ChangeFilter {
  /** The changes of the last plan that were not applied, by address. */
  left: Record<string, Action> = {};
  /** Whether the last plan creates no function, layer or signed copy, and so only follows what Lambda has. */
  onlyCatchesUp = true;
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
    const needsTerraform = targets.filter((address) => cannotBypass(whole.plan, address));
    this.onlyCatchesUp = needsTerraform.length === 0;
    this.#leave(others);
    const mixed = targets.filter((address) => changesSettings(whole.plan, address));
    if (others.length + mixed.length === 0) return whole;
    if (targets.length === 0) return undefined;

    // A targeted plan also holds the changes of whatever its targets depend on.
    const targeted = mixed.length === 0 ? await planOnly(targets) : undefined;
    const dependencies = targeted
      ? othersIn(targeted.plan).map(([address]) => address)
      : mixed.map((address) => `the settings of ${address}`);
    if (dependencies.length === 0) return targeted;
    if (needsTerraform.length > 0) throw this.#entangled(needsTerraform, dependencies);
    warn(
      this.#host,
      "state-behind",
      `Terraform cannot update the functions without changing ${listSome(dependencies)}, so nothing is applied; the state catches up at the next apply`,
    );
    this.left = Object.fromEntries(changesOf(whole.plan));
    return undefined;
  }

  #findOurs(plan: Plan): Set<string> {
    const uses = findPackageUses(plan.resources, this.#rollback.artifacts);
    const restoredUses = uses.filter(({ name }) => isRestored(this.#rollback, name));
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
    const prior = plan.priorResources;
    const pointers = holders.flatMap((holder) => {
      const names = [textOf(holder, "function_name"), textOf(holder, "arn")].filter(Boolean);
      const aliases = plan.resources.filter(
        (one) =>
          one.type === ALIAS &&
          names.includes(textOf(one, "function_name")) &&
          (one.action === "create" || one.values.function_version === holder.values.version),
      );
      return [...aliases, ...findVersionPointers(prior, String(holder.before.arn)).map(({ resource }) => resource)];
    });
    const kept = pointers.filter(({ address }) => plan.at(address) !== undefined);
    return new Set([...holders, ...kept, ...signingJobs].map(({ address }) => address));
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
    return new ShipError({
      code: "rollback-entangled",
      message: `Terraform cannot change ${listSome(addresses)} without also changing ${listSome(dependencies)}`,
      fix: `check out the configuration that was last applied, and try again; or review the whole plan with ${rollbackCommand(this.#workspace, this.#rollback, " --all")}`,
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

/** Whether the plan changes more of one of our resources than its code, or the version that it names. */
function changesSettings(plan: Plan, address: string): boolean {
  const resource = plan.at(address);
  if (resource === undefined || resource.type === ALIAS) return false;
  const { type, action, before, values, unknown } = resource;
  if (action !== "update") return type === FUNCTION && action === "replace";
  const differing = Object.keys(before).filter(
    (name) => !isDeepStrictEqual(before[name] ?? null, values[name] ?? null),
  );
  if (type !== FUNCTION)
    return differing.some((name) => !isMarked(unknown, name) && !/:\d+\b/.test(JSON.stringify(before[name])));
  const attaches = isMarked(unknown, "layers") || !differing.includes("layers");
  return !attaches || differing.some((name) => !CODE_ARGUMENTS.includes(name) && !CODE_RESULTS.test(name));
}
