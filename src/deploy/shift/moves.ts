// Decides which aliases a release moves, and between which versions. Changes nothing.

import { LATEST, qualifierOf, shortNameOf } from "../../aws/lambda/arn.ts";
import type { LiveAlias, LiveCode } from "../../aws/lambda/replies.ts";
import { differingSettings } from "../../aws/lambda/settings.ts";
import { percentOn } from "../../releases/running/half-shifted.ts";
import { CONCURRENT_READS } from "../../releases/running/observe.ts";
import type { ServingReader } from "../../releases/running/serving.ts";
import type { Course, Shift } from "../../store/records/shifts.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { ShipError } from "../../system/errors.ts";
import { type Host, report } from "../../system/progress.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { textOf } from "../../terraform/resource.ts";
import { type Traffic, trafficOf } from "../../workspace/traffic.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Inspected } from "../verify/inspect.ts";

export interface Move extends Course {
  package: string;
  traffic: Traffic;
  /** As the shift found it. */
  alias: LiveAlias;
  oldCode: LiveCode | undefined;
  newCode: LiveCode;
  /** The share that an unfinished shift had given this very version. */
  resumesAt: number | undefined;
  /** Why Lambda cannot split the requests between these versions. */
  unsplittable: string | undefined;
}

interface Search {
  workspace: Workspace;
  reader: ServingReader;
  open: Shift | undefined;
  host: Host;
}

/** Lambda splits requests only between versions that agree in these. */
const MUST_AGREE = ["role", "dead_letter_config"];

export async function findMoves(inspected: readonly Inspected[], search: Search): Promise<Move[]> {
  return (await mapConcurrently(inspected, CONCURRENT_READS, (one) => findMove(one, search))).flat();
}

async function findMove(inspected: Inspected, search: Search): Promise<Move[]> {
  const { workspace, reader, open } = search;
  const { verdict, latest, routes } = inspected;
  const traffic = trafficOf(workspace, verdict.use.name);
  if (traffic === undefined || latest === undefined) return [];
  const route = routes.find((one) => one.route.kind === "alias" && qualifierOf(one.route.arn) === traffic.alias)?.route;
  const alias = route?.alias;
  if (alias === undefined || route?.mover === "terraform" || route?.mover === "nobody") {
    const fault = alias ? "does not ignore changes to function_version" : "does not exist";
    throw notSetUp(`the alias ${traffic.alias} of ${verdict.address} ${fault}`, workspace);
  }

  const { version: to, code: newCode } = await findNewVersion(inspected, latest, search);
  const unfinished = open?.aliases.find((one) => one.arn === alias.arn && percentOn(one, alias) !== undefined);
  const from = unfinished?.from ?? alias.version;
  const oldCode = await reader.version(verdict.arn, from);
  const differences = oldCode ? differingSettings(oldCode, newCode) : [];
  const isSame = from === to || (from !== LATEST && oldCode?.hash === newCode.hash && differences.length === 0);
  if (isSame && alias.version === from && Object.keys(alias.weights).length === 0) return [];

  const conflict = differences.find((name) => MUST_AGREE.includes(name));
  const unsplittable = from === LATEST ? `it points at ${LATEST}` : conflict && `its versions differ in ${conflict}`;
  const resumesAt = unfinished?.to === to ? percentOn(unfinished, alias) : undefined;
  return [
    { arn: alias.arn, from, to, package: verdict.use.name, traffic, alias, oldCode, newCode, resumesAt, unsplittable },
  ];
}

/** Waits until it is ready. The state's version is behind after a repair, which publishes without Terraform. */
async function findNewVersion(
  { verdict: { arn, address, expected, use } }: Inspected,
  latest: LiveCode,
  { workspace, reader, host }: Search,
): Promise<{ version: string; code: LiveCode }> {
  const read = (version: string | undefined): Promise<LiveCode | undefined> | undefined =>
    version === undefined || version === LATEST
      ? undefined
      : reader.version(arn, version, () =>
          report(host, shortNameOf(arn), "working", `waiting for version ${version} to be ready`),
        );
  const applied = textOf(use.resource, "version");
  const known = await read(applied);
  const isCurrent = known?.hash === expected && differingSettings(known, latest).length === 0;
  const version = isCurrent
    ? applied
    : ((await reader.lambda.listVersions(arn)).find(({ hash }) => hash === expected)?.version ?? applied);
  const code = await read(version);
  if (version === undefined || code?.hash !== expected)
    throw notSetUp(`no published version of ${address} has the package's code`, workspace);
  if (code.failure === undefined) return { version, code };
  throw new ShipError({
    code: "update-failed",
    message: `version ${version} of ${address} cannot take requests: ${code.failure}`,
    fix: `correct that, and run ${commandLine("up", workspace)}`,
  });
}

function notSetUp(message: string, workspace: Workspace): ShipError {
  const fix = `run ${commandLine("init --write", workspace)}, and then ${commandLine("up", workspace)}`;
  return new ShipError({ code: "traffic-setup", message, fix });
}
