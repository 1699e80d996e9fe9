// Decides, before anything changes, what a rollback does to each function through Lambda's API.

import { LATEST, unqualified } from "../../aws/lambda/arn.ts";
import type { LiveCode } from "../../aws/lambda/replies.ts";
import { differingSettings } from "../../aws/lambda/settings.ts";
import type { Rollback } from "../../releases/choose/rollback-target.ts";
import { recordedFunctions } from "../../releases/running/evidence.ts";
import { hashInLambda, liveNeedsOf, type Needs } from "../../releases/running/match.ts";
import { type LiveRoute, type ServingReader, type Share, servedBy } from "../../releases/running/serving.ts";
import { type Host, warn } from "../../system/progress.ts";
import { type IgnoredRule, isIgnored } from "../../workspace/ignored-rules.ts";
import { isShifted } from "../../workspace/traffic.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { describeUnmetNeeds } from "../check/settings-changed.ts";
import { type EarlierVersion, findEarlierVersion, recordsOf, withdrawnHashes } from "./earlier.ts";
import type { ListedForRollback, RollbackFunctions } from "./functions.ts";

export interface Restoration extends ListedForRollback {
  /** Terraform's address, or else the ARN. */
  address: string;
  expected: string;
  /** The version that `moves` go to. Without one, they go to a new one: the earlier code with today's settings. */
  earlier: EarlierVersion | undefined;
  moves: LiveRoute[];
  /** The ARN of the alias that its package's `traffic` names. */
  shifted: string | undefined;
  /** Aliases and resources that stay on withdrawn code, since their configuration says so. */
  stuck: LiveRoute[];
  /** The addresses of what only Terraform can take back: resources that name a version, and the function itself. */
  awaitsTerraform: string[];
  /** The settings in which the earlier version differs from what serves, or from `$LATEST`. */
  differences: string[];
  /** Those in which it differs from `$LATEST`, if an alias is then on it. Terraform would publish them again. */
  withdrawnSettings: string[];
  /** Why the earlier code cannot have run with the settings of `$LATEST`. */
  unmetNeeds: string[];
  /** `plan`: only Terraform can sign code, and attach a layer's new version. */
  latest: "has-code" | "set" | "plan" | "unfit";
}

export interface Survey {
  workspace: Workspace;
  rollback: Rollback;
  layers: RollbackFunctions["layers"];
  ignore: readonly IgnoredRule[];
  reader: ServingReader;
  host: Host;
}

/** Undefined for a function that is gone, which only Terraform can create. */
export async function surveyFunction(listed: ListedForRollback, survey: Survey): Promise<Restoration | undefined> {
  const { arn, name, artifact, isSigned, use } = listed;
  const { workspace, rollback, layers, ignore, reader, host } = survey;
  const { latest, routes } = await reader.read(listed);
  if (latest === undefined) return undefined;
  const address = use?.resource.address ?? arn;
  const signedHash = recordsOf(listed, rollback, true).find((one) => one.signedHash)?.signedHash;
  const expected = isSigned ? (signedHash ?? "") : hashInLambda(artifact);
  const versioned = routes.filter(({ shares }) => shares.some(({ version }) => version !== LATEST));
  const served = [latest.published ?? latest, ...versioned.flatMap(servedBy).flatMap(({ code }) => code ?? [])];
  const hasOtherCode = [latest, ...served].some(({ hash }) => hash !== expected);
  const records = recordsOf(listed, rollback, hasOtherCode);
  const searches =
    hasOtherCode && listed.hasVersions && (versioned.length > 0 || !records.some(({ version }) => version));
  const found = await findEarlierVersion(reader, { arn, expected, records, searches }, host);

  const differFrom = (code: LiveCode): string[] => (found ? differingSettings(found.code, code, layers.restored) : []);
  const takesTodays = isIgnored(ignore, "settings-changed", address);
  const needs = found ? liveNeedsOf(found.code) : recordedNeeds(listed, records, rollback);
  const lacksCode = [latest, latest.published ?? latest].some(({ hash, failure }) => hash !== expected || failure);
  if (lacksCode && needs === undefined && records.length > 0)
    warn(host, "settings-unjudged", `no record or version says which settings the earlier code of ${address} ran with`);
  const unmetNeeds = lacksCode && needs && !takesTodays ? describeUnmetNeeds(needs, liveNeedsOf(latest)) : [];
  const needsPlan = (isSigned && lacksCode) || latest.layers.some((one) => layers.changing.includes(unqualified(one)));
  const action = unmetNeeds.length > 0 ? "unfit" : needsPlan ? "plan" : lacksCode ? "set" : "has-code";

  const earlier = takesTodays && !needsPlan && differFrom(latest).length > 0 ? undefined : found;
  const withdrawn = withdrawnHashes(rollback, name).add(latest.hash);
  const wanted = earlier?.code ?? (found && latest);
  const isBack = ({ code }: Share): boolean =>
    code?.hash === expected && (wanted === undefined || differingSettings(wanted, code).length === 0);
  const isWithdrawn = (share: Share): boolean =>
    !isBack(share) &&
    (share.code?.hash === expected ? isAfter(share, found) || !earlier : withdrawn.has(share.code?.hash ?? ""));
  const canMove = earlier !== undefined || action === "set" || action === "has-code";
  const shifted = routes.find((route) => isShifted(workspace, name, route.arn))?.arn;
  const moves = versioned.filter((route) => {
    if (route.kind !== "alias" || route.mover === "nobody" || !canMove) return false;
    if (route.mover !== "terraform" && route.arn !== shifted) return route.shares.some(isWithdrawn);
    // During a warm-up the alias's own version gets no requests yet, and is about to get all.
    return ![...route.shares.slice(0, 1), ...servedBy(route)].every(isBack);
  });
  const stuck = versioned.filter(
    (route) =>
      route.mover === "nobody" && servedBy(route).some((one) => one.code?.hash !== expected && isWithdrawn(one)),
  );

  const isOnEarlier = (route: LiveRoute): boolean =>
    moves.includes(route) || (route.mover === "terraform" && route.alias?.version === earlier?.version);
  const leaving = moves.flatMap(servedBy).flatMap(({ code }) => code ?? []);
  return {
    ...{ ...listed, address, expected, earlier, moves, shifted, stuck, unmetNeeds, latest: action },
    awaitsTerraform: [
      ...versioned.flatMap((one) =>
        one.kind === "reference" && one.mover === "terraform" && !one.shares.every(isBack) ? (one.address ?? []) : [],
      ),
      ...(action === "plan" ? [address] : []),
    ],
    differences: [...new Set([latest, ...leaving].flatMap(differFrom))],
    withdrawnSettings: earlier && !takesTodays && versioned.some(isOnEarlier) ? differFrom(latest) : [],
  };
}

function isAfter({ version }: Share, earlier: EarlierVersion | undefined): boolean {
  return earlier !== undefined && Number(version) > Number(earlier.version);
}

/** A function that has been renamed since is known by its package, if only one function had that. */
function recordedNeeds(
  { artifact }: ListedForRollback,
  records: readonly (Needs & { version?: string | undefined })[],
  { evidence }: Rollback,
): Needs | undefined {
  const ofPackage = recordedFunctions(evidence).filter(({ digest }) => digest === artifact.digest);
  const isOnlyOne = new Set(ofPackage.map(({ arn }) => arn)).size === 1;
  return [...records, ...(isOnlyOne ? ofPackage : [])].find(({ version }) => version !== undefined);
}
