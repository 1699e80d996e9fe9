import { pinArtifacts } from "../releases/choose/pin.ts";
import { chooseRollback, type Rollback, type RollbackOptions } from "../releases/choose/rollback-target.ts";
import { updatePointer } from "../releases/pointer.ts";
import { recordRollback, showRollback } from "../releases/rollback.ts";
import { connectToLambda } from "../releases/running/observe.ts";
import { openStore } from "../store/open.ts";
import { warnIfReadOnly } from "../store/records/record.ts";
import type { Host } from "../system/progress.ts";
import type { Action } from "../terraform/plan/plan.ts";
import { requireRootModule, requireTerraform } from "../terraform/tfvars/file.ts";
import { listingPackages, withTheirLayers } from "../workspace/functions.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { againstState } from "./against-state.ts";
import { type Approve, createApprover } from "./approval.ts";
import { Deployment, type DeployOptions, readDeployArguments } from "./deploy.ts";
import { type Turn, Turns } from "./direct/turns.ts";
import { isRestored } from "./rollback/functions.ts";
import type { Remainder } from "./rollback/remainders.ts";
import { RollbackSteps } from "./rollback/steps.ts";
import { backUpTfvars } from "./tfvars-backup.ts";
import type { UpOutcome } from "./up.ts";
import { requireTfvars } from "./verify/verify.ts";

export interface ApplyOptions extends RollbackOptions, DeployOptions {
  /** Apply the whole plan, and not only the code and what points at versions. */
  all?: boolean | undefined;
}

export interface AppliedRollback extends UpOutcome {
  /** The plan's changes that were not applied, by address. */
  left: Record<string, Action>;
  remaining: Remainder[];
}

/** `rollback --apply`. Builds nothing and reads no source. If it stops before any change, it leaves no trace. */
export async function applyRollback(workspace: Workspace, options: ApplyOptions, host: Host): Promise<AppliedRollback> {
  if (options.all || options.planArguments?.length)
    requireTerraform(workspace, options.all ? "--all" : "an argument for the plan", "leave it out");
  const planArguments = readDeployArguments(workspace, options);
  const ask = createApprover("rollback --apply", options.yes === true, host);
  requireRootModule(workspace);
  const store = await openStore(workspace.storeSettings(), host, { mayWrite: true });
  const listing = listingPackages(workspace);
  const turns = listing.length > 0 ? new Turns(workspace, store, host) : undefined;
  await turns?.awaitUpdates();
  const rollback: Rollback = await chooseRollback(workspace, store, { ...options, apply: true }, host);
  showRollback(rollback, host);

  const restoreTfvars = backUpTfvars(workspace);
  const built = await pinArtifacts(workspace, rollback, host);
  let hasBegun = false;
  let turn: Turn | undefined;
  const takeTurn = async (): Promise<void> => {
    turn ??= await warnIfReadOnly(host, "keep a deploy from running meanwhile", async () => turns?.seize());
  };
  const approve: Approve = async (account, question) => (await ask(account, question)) && takeTurn().then(() => true);
  try {
    const goal = { ...requireTfvars(workspace), unjudged: listing.filter((name) => !rollback.chosen.has(name)) };
    const inPointer = withTheirLayers(workspace, listing);
    const restored = new Map(
      [...rollback.chosen].filter(([name]) => inPointer.includes(name) && isRestored(rollback, name)),
    );
    const deployment = new Deployment(workspace, store, goal, options, host);
    deployment.onBegin = async () => {
      hasBegun = true;
      await takeTurn();
      await Promise.all([
        recordRollback(workspace, store, rollback, host),
        restored.size > 0 && updatePointer(workspace, store, restored, { arePinned: true }),
      ]);
    };
    const services = { store, lambda: connectToLambda(workspace, options) };
    const steps = new RollbackSteps({
      workspace,
      services,
      rollback,
      deployment,
      options,
      planArguments,
      approve,
      host,
    });
    const result = await deployment.run(() => steps.run());
    const measured = await againstState(hasBegun ? built : { ...built, tfvars: "untouched" }, result, store);
    return { built: measured, ...result, left: steps.left, remaining: steps.remaining };
  } finally {
    if (!hasBegun) restoreTfvars();
    await turn?.release();
  }
}
