import { goalOfTerraform } from "../../releases/goal.ts";
import { type LoggedFlags, signEntry } from "../../releases/log/signature.ts";
import { percentOn } from "../../releases/running/half-shifted.ts";
import { connectToLambda } from "../../releases/running/observe.ts";
import { ServingReader } from "../../releases/running/serving.ts";
import { openStore } from "../../store/open.ts";
import { releaseIdOf } from "../../store/records/releases.ts";
import { readOpenShift } from "../../store/records/shifts.ts";
import { ShipError } from "../../system/errors.ts";
import type { Host } from "../../system/progress.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { requireRootModule } from "../../terraform/tfvars/file.ts";
import { hasTraffic } from "../../workspace/traffic.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { aliasMoved } from "../change/aliases.ts";
import { Deployment, type DeployResult } from "../deploy.ts";
import { requireTfvars } from "../verify/verify.ts";
import { goBack } from "./go-back.ts";
import { takeShiftLock } from "./lock.ts";
import { emptyReport } from "./report.ts";
import { Router } from "./router.ts";

export type ShiftOutcome = Pick<DeployResult, "status" | "shift" | "verification"> & { release: string };

/** `shift`, after an apply that was not ours. */
export async function shift(workspace: Workspace, options: LoggedFlags, host: Host): Promise<ShiftOutcome> {
  if (!hasTraffic(workspace)) {
    const fix = "give a package traffic: { alias: live }; see docs/guides/release.md";
    throw new ShipError({ code: "traffic-setup", message: "no package of this stack has traffic", fix });
  }
  if (!workspace.usesTerraform) return (await import("../direct/deploy.ts")).resumeShift(workspace, options, host);
  requireRootModule(workspace);
  const tfvars = requireTfvars(workspace);
  const store = await openStore(workspace.storeSettings(), host, { mayWrite: true });
  const goal = await goalOfTerraform(workspace, store, tfvars);
  const release = releaseIdOf(goal.artifacts);
  const deployment = new Deployment(workspace, store, goal, options, host);
  const result = await deployment.run(async () => {
    const status = await deployment.verify();
    if (status === "live" || status === "applied") return deployment.shift(status);
    const unready = deployment.done.verification?.verdicts.find(({ fault }) => fault && fault.status !== "not-serving");
    throw new ShipError({
      code: "not-applied",
      message: `release ${release} is not applied, so no alias was moved`,
      detail: unready && `${unready.address}: ${unready.fault?.message}`,
      fix: `apply first, or run ${commandLine("up", workspace)}`,
    });
  });
  return { ...result, release };
}

/** `shift --abort`. It goes by the record alone, and needs neither Terraform nor tfvars. */
export async function abortShift(workspace: Workspace, options: LoggedFlags, host: Host): Promise<ShiftOutcome> {
  const store = await openStore(workspace.storeSettings(), host, { mayWrite: true });
  const open = await readOpenShift(store, destinationOf(workspace));
  if (open === undefined) {
    const fix = `to undo a release that is live, run ${commandLine("rollback --apply", workspace)}`;
    throw new ShipError({ code: "no-shift", message: "no shift is under way or was cut short", fix });
  }
  const { release, aliases, began, firing, passedSmoke } = open;
  const entry = { release, aliases, began, firing, passedSmoke, ...(await signEntry(workspace, options)) };
  const lambda = connectToLambda(workspace, options);
  const lock = await takeShiftLock({ workspace, store, host }, entry, { seizes: true });
  const found = await Promise.all(
    aliases.map(async (one) => ({ ...one, alias: await lambda.readAlias(one.arn) })),
  ).catch(async (error: unknown) => {
    await lock.release();
    throw error;
  });
  const ours = found.flatMap(({ alias, ...course }) =>
    alias && percentOn(course, alias) !== undefined ? { ...course, alias } : [],
  );
  const others = found.filter(({ arn }) => !ours.some((one) => one.arn === arn));
  const left = [
    ...(await goBack(new Router(new ServingReader(lambda, host), ours, host), lock, host)),
    ...others.map(({ arn, alias }) => ({ arn, reason: aliasMoved(arn, alias).message })),
  ];
  const report = { ...emptyReport(aliases), status: "reverted" as const, reason: "it was aborted", left };
  return { status: "reverted", release, shift: report, verification: undefined };
}
