import { withPointer } from "../../releases/goal.ts";
import type { LoggedFlags } from "../../releases/log/signature.ts";
import { readRecentTimeline } from "../../releases/old-code/old-code.ts";
import { readPointer } from "../../releases/pointer.ts";
import { openStore } from "../../store/open.ts";
import { readRelease, releaseIdOf } from "../../store/records/releases.ts";
import { readOpenShift } from "../../store/records/shifts.ts";
import { type Host, note } from "../../system/progress.ts";
import { listSome } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { updateTfvars } from "../../terraform/tfvars/file.ts";
import { listingPackages, withTheirLayers } from "../../workspace/functions.ts";
import { hasTraffic } from "../../workspace/traffic.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { createApprover } from "../approval.ts";
import type { ShiftOutcome } from "../shift/command.ts";
import type { UpOutcome } from "../up.ts";
import { buildForDeploy, chooseForDeploy, selectDeployed } from "./choose.ts";
// `deploy`: gives the functions that the config lists their code, without Terraform. See docs/guides/deploy-code.md.
import { FirstLook } from "./first-look.ts";
import type { DirectOptions } from "./options.ts";
import { DeploySteps } from "./steps.ts";
import { Turns } from "./turns.ts";

export async function deploy(workspace: Workspace, options: DirectOptions, host: Host): Promise<UpOutcome> {
  const packages = selectDeployed(workspace, options.names);
  // A name that lacks its stack or its variable should not cost a build.
  for (const { name } of packages) workspace.functionsOf(name);
  if (!options.names?.length) nameUndeployable(workspace, host);
  const approve = createApprover("deploy", options.yes === true, host);
  const store = await openStore(workspace.storeSettings(), host, { mayWrite: true });
  const turns = new Turns(workspace, store, host);
  const lookAtFunctions = (): FirstLook =>
    new FirstLook(
      workspace,
      packages.map(({ name }) => name),
      options,
      host,
    );
  for (;;) {
    const lastTurn = await turns.awaitFree();
    const early = lookAtFunctions();
    if (hasTraffic(workspace)) await (await import("../shift/shift.ts")).requireShiftable(workspace, store);
    const [pointer, recent] = await Promise.all([readPointer(workspace, store), readRecentTimeline(workspace, store)]);
    const [last] = recent.deployments;
    const deployed = last && (await readRelease(store, workspace.stack, last.release));
    const choosing = { workspace, store, packages, pointer, deployed, host };
    const chosen = await (options.release === undefined
      ? buildForDeploy(choosing)
      : chooseForDeploy(options.release, options, choosing));
    const look = early.isFresh ? early : lookAtFunctions();
    const outcome = await new DeploySteps({
      ...choosing,
      ...chosen,
      look,
      recent,
      options,
      approve,
      turns,
      lastTurn,
    }).run();
    // So that `sbom` describes what was deployed.
    if (outcome?.status === "live" && !workspace.usesTerraform) await updateTfvars(workspace, () => chosen.goal);
    if (outcome) return outcome;
    note(host, "Another deploy came first. Looking again.");
  }
}

/** `shift` without Terraform: goes on with a deploy that was killed, or else shifts to today's settings. */
export async function resumeShift(workspace: Workspace, options: LoggedFlags, host: Host): Promise<ShiftOutcome> {
  const store = await openStore(workspace.storeSettings(), host);
  const open = await readOpenShift(store, destinationOf(workspace));
  const [{ artifacts }, { openAttempt }] = await Promise.all([
    withPointer(workspace, store, undefined),
    readRecentTimeline(workspace, store),
  ]);
  const killed = openAttempt?.outcome === undefined ? openAttempt : undefined;
  const release = open?.release ?? killed?.release ?? releaseIdOf(artifacts);
  return { ...(await deploy(workspace, { ...options, release, yes: true, onlyShifts: true }, host)), release };
}

/** Without Terraform, nothing else would deploy them. */
function nameUndeployable(workspace: Workspace, host: Host): void {
  const deployed = withTheirLayers(workspace, listingPackages(workspace));
  const others = workspace.usesTerraform ? [] : workspace.packages.filter(({ name }) => !deployed.includes(name));
  if (others.length > 0)
    note(
      host,
      `Not deployed, for lack of functions: ${listSome(
        others.map(({ name }) => name),
        10,
      )}.`,
    );
}
