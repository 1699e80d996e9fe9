// What a rollback tells the user: what it is about to do, and what it had to leave.

import { regionOf } from "../../aws/clients.ts";
import { functionNameOf, isLayer, shortNameOf } from "../../aws/lambda/arn.ts";
import type { Rollback } from "../../releases/choose/rollback-target.ts";
import { servedBy } from "../../releases/running/serving.ts";
import { listSome, quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { listsFunctions, withTheirLayers } from "../../workspace/functions.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { moveCommand } from "../change/aliases.ts";
import type { Finding } from "../check/finding.ts";
import { checkOutOf } from "../check/settings-changed.ts";
import { argumentsOf } from "../direct/infrastructure.ts";
import { isRestored } from "./functions.ts";
import type { Restoration } from "./restoration.ts";

/** Something that a rollback did not restore, and how to. */
export interface Remainder {
  message: string;
  fix: string;
}

const NAMES_SHOWN = 20;

export function describeTraffic(restorations: readonly Restoration[], { usesTerraform }: Workspace): string {
  const lines = restorations.flatMap(({ arn, earlier, moves, latest, differences, unmetNeeds }) => {
    const name = functionNameOf(arn);
    const to = earlier ? `version ${earlier.version}` : "a new version, with the earlier code and today's settings";
    const from = (route: Restoration["moves"][number]): string =>
      servedBy(route)
        .map(({ version }) => version)
        .join(" and ");
    return [
      ...moves.map((route) => `  ~ ${shortNameOf(route.arn)}: from version ${from(route)} to ${to}`),
      latest === "set" && `  ~ ${name}: $LATEST gets the earlier code`,
      latest === "unfit" && `  ! ${name}: $LATEST keeps its code, since ${unmetNeeds.join(", and ")}`,
      differences.length > 0 && `  ! ${name}: the earlier version differs in ${listSome(differences, NAMES_SHOWN)}`,
    ];
  });
  const restoresSettings = restorations.some(
    ({ earlier, moves, differences }) => earlier && moves.length > 0 && differences.length > 0,
  );
  return [
    usesTerraform
      ? "Lambda's API will make these changes first, and Terraform is then brought in line:"
      : "These functions will change:",
    ...lines,
    restoresSettings &&
      "An alias takes the earlier version's settings too. To keep today's, such as a rotated password, pass --ignore settings-changed.",
  ]
    .filter(Boolean)
    .join("\n");
}

export function rollbackCommand(workspace: Workspace, { target, only }: Rollback, flags = ""): string {
  return commandLine(`rollback ${target.id}${only ? ` --only ${only.join(",")}` : ""} --apply${flags}`, workspace);
}

/** How to get the earlier settings and functions back too. */
function withEarlierConfiguration(workspace: Workspace, rollback: Rollback, name: string): string {
  if (listsFunctions(workspace, name))
    return `have the infrastructure's Terraform restore that, and run ${rollbackCommand(workspace, rollback)}`;
  return `${checkOutOf(rollback.target, rollback.evidence)}, and run ${rollbackCommand(workspace, rollback, " --all")}`;
}

export function findingsOf(workspace: Workspace, rollback: Rollback, all: readonly Restoration[]): Finding[] {
  return all.flatMap(({ name, address, unmetNeeds, withdrawnSettings, shifted }): Finding[] => {
    const fix = `${withEarlierConfiguration(workspace, rollback, name)}; or, to run the earlier code with today's settings, add --ignore settings-changed`;
    const mover = shifted ? "The next shift" : "Terraform";
    const message =
      unmetNeeds.length > 0
        ? `$LATEST cannot take the earlier code: ${unmetNeeds.join(", and ")}`
        : `${mover} would move its alias to the earlier code with today's ${listSome(withdrawnSettings, NAMES_SHOWN)}`;
    const isHeld = unmetNeeds.length + withdrawnSettings.length > 0;
    return isHeld ? [{ rule: "settings-changed", level: "error", address, message, fix }] : [];
  });
}

export function describeStuck({ stuck, earlier }: Restoration): Remainder[] {
  const version = earlier?.version ?? "VERSION";
  return stuck.map(({ kind, arn, address }) => {
    const steps = [
      kind === "alias" && `run ${moveCommand(arn, version)}`,
      address !== undefined && `give it version ${version} in its configuration, and apply`,
    ];
    return {
      message: `${address ?? shortNameOf(arn)} still serves the withdrawn code, and does not follow its function`,
      fix: `if it takes requests, ${steps.filter(Boolean).join("; then ")}`,
    };
  });
}

/** Without Terraform, a function whose layer must go back too keeps its code in `$LATEST` until that is done. */
export function describeLayersLeft(workspace: Workspace, rollback: Rollback, all: readonly Restoration[]): Remainder[] {
  return all
    .filter(({ latest }) => latest === "plan")
    .map(({ name, arn, address }) => {
      const layers = withTheirLayers(workspace, [name])
        .slice(1)
        .flatMap((layer) => rollback.artifacts.get(layer) ?? []);
      const versions = layers.map((artifact) => argumentsOf(artifact, regionOf(arn))).join(", and one with ");
      return {
        message: `$LATEST of ${address} keeps its code, since the earlier code ran with other files in a layer`,
        fix: `have the infrastructure's Terraform attach a version with ${versions}; then run ${rollbackCommand(workspace, rollback)}`,
      };
    });
}

/** For a rollback that did not get to apply. */
export function describeUnapplied(restorations: readonly Restoration[]): Remainder[] {
  const addresses = restorations.flatMap(({ awaitsTerraform }) => awaitsTerraform);
  if (addresses.length === 0) return [];
  const message = `only Terraform can take back ${listSome(addresses, NAMES_SHOWN)}, where the withdrawn release still runs`;
  return [{ message, fix: "follow the fix above" }];
}

/** The functions that the release had, and that are not among `present` now. */
export function describeGone(workspace: Workspace, rollback: Rollback, present: readonly string[]): Remainder[] {
  // Where the config says which functions are ours, the verification reports those that are gone.
  if (!workspace.usesTerraform) return [];
  const deployment = rollback.evidence.timeline.deployments.find(({ release }) => release === rollback.target.id);
  return (deployment?.functions ?? [])
    .filter((one) => !listsFunctions(workspace, one.package))
    .filter((one) => !isLayer(one.arn) && isRestored(rollback, one.package) && !present.includes(one.arn))
    .map(({ arn, package: name }) => ({
      message: `the function ${functionNameOf(arn)}, which had the package ${quote(name)}, has been deleted or renamed since`,
      fix: withEarlierConfiguration(workspace, rollback, name),
    }));
}
