// The functions that a rollback concerns: from Terraform's state, or without that from the store's records.

import { isLayer, unqualified } from "../../aws/lambda/arn.ts";
import type { Rollback } from "../../releases/choose/rollback-target.ts";
import { digestOfLayer, lastKnownFunctions } from "../../releases/running/evidence.ts";
import { type RoutedFunction, routesOnRecord } from "../../releases/running/routes.ts";
import type { Artifact } from "../../store/artifact.ts";
import type { Store } from "../../store/store.ts";
import { codeOf, messageOf, ShipError } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import { TerraformBinary } from "../../terraform/binary.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import { listOf, type Resource } from "../../terraform/resource.ts";
import { readState } from "../../terraform/state.ts";
import type { IgnoredRule } from "../../workspace/ignored-rules.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { findSubjects } from "../verify/subjects.ts";

export interface ListedForRollback extends RoutedFunction {
  /** The package. */
  name: string;
  artifact: Artifact;
  isSigned: boolean;
  /** Undefined if the state could not be read. */
  use: PackageUse | undefined;
}

export interface RollbackFunctions {
  functions: ListedForRollback[];
  /** The layers that are rolled back, by ARN without a version: all, and those that get other files. */
  layers: { restored: string[]; changing: string[] };
  /** Undefined if it could not be read. */
  state: readonly Resource[] | undefined;
}

export function isRestored({ target, only }: Rollback, name: string): boolean {
  return Object.hasOwn(target.packages, name) && (only?.includes(name) ?? true);
}

export async function listFunctions(
  workspace: Workspace,
  store: Store,
  { rollback, ignore }: { rollback: Rollback; ignore: readonly IgnoredRule[] },
  host: Host,
): Promise<RollbackFunctions> {
  const { artifacts, evidence } = rollback;
  const recorded = lastKnownFunctions(evidence).filter((one) => artifacts.has(one.package));
  // `init` can take minutes, for which traffic should not wait if the record says enough.
  const mayInit = !recorded.some(({ aliases }) => aliases);
  const state = await readState(new TerraformBinary(workspace.terraform, host, { mayInit })).catch((error: unknown) => {
    const isStop = !(error instanceof ShipError) || ["interrupted", "aborted"].includes(codeOf(error) ?? "");
    if (isStop || recorded.length === 0) throw error;
    warn(host, "state-unread", `going by the last deployment, since the state cannot be read: ${messageOf(error)}`);
    return undefined;
  });
  const subjects = state && (await findSubjects(workspace, store, { state, artifacts, ignore, recorded }));

  const allLayers = subjects
    ? subjects.layers.map(({ arn, use }) => ({ arn, name: use.name, digest: use.digest }))
    : recorded
        .filter(({ arn }) => isLayer(arn))
        .map(({ arn, package: name }) => ({ arn, name, digest: digestOfLayer(arn, evidence) }));
  const restored = allLayers.filter(({ name }) => isRestored(rollback, name));
  const changing = restored.filter(({ name, digest }) => artifacts.get(name)?.digest !== digest);
  const all = subjects
    ? subjects.functions.map((one) => ({ ...one.use, ...one, attached: listOf(one.use.resource, "layers") }))
    : recorded
        .filter(({ arn }) => !isLayer(arn))
        .map((one) => ({
          ...{ ...routesOnRecord(one), name: one.package, artifact: artifacts.get(one.package) as Artifact },
          ...{ isSigned: one.signedHash !== undefined, use: undefined, attached: one.layers ?? [] },
        }));
  const [restoredArns, changingArns] = [restored, changing].map((some) => some.map(({ arn }) => unqualified(arn)));
  const layers = { restored: restoredArns ?? [], changing: changingArns ?? [] };
  const functions = all.filter(
    ({ name, attached }) =>
      isRestored(rollback, name) || attached.some((arn) => layers.changing.includes(unqualified(arn))),
  );
  return { functions, layers, state };
}
