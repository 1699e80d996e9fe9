// The functions that a rollback concerns: from the config, and from Terraform's state or else the store's records.

import { isLayer, unqualified } from "../../aws/lambda/arn.ts";
import type { Rollback } from "../../releases/choose/rollback-target.ts";
import { FOREIGN, findConfigured, type Lookup, routesOfConfigured, toUse } from "../../releases/running/configured.ts";
import { digestOfLayer, lastKnownFunctions, releaseWithHash } from "../../releases/running/evidence.ts";
import { type RoutedFunction, routesOnRecord } from "../../releases/running/routes.ts";
import type { Artifact } from "../../store/artifact.ts";
import type { Store } from "../../store/store.ts";
import { codeOf, messageOf, ShipError } from "../../system/errors.ts";
import { warn } from "../../system/progress.ts";
import { TerraformBinary } from "../../terraform/binary.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import { listOf } from "../../terraform/resource.ts";
import { readState } from "../../terraform/state.ts";
import { listsFunctions } from "../../workspace/functions.ts";
import type { IgnoredRule } from "../../workspace/ignored-rules.ts";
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
  /** All the stack's functions and layers as they are. Undefined if the state could not be read. */
  uses: readonly PackageUse[] | undefined;
}

type Request = { rollback: Rollback; ignore: readonly IgnoredRule[] } & Lookup;

const NONE: RollbackFunctions = { functions: [], layers: { restored: [], changing: [] }, uses: [] };

export function isRestored({ target, only }: Rollback, name: string): boolean {
  return Object.hasOwn(target.packages, name) && (only?.includes(name) ?? true);
}

export async function listFunctions(store: Store, request: Request): Promise<RollbackFunctions> {
  const [a, b] = await Promise.all([
    request.workspace.usesTerraform ? listInState(store, request) : NONE,
    listInConfig(request),
  ]);
  return {
    functions: [...a.functions, ...b.functions],
    layers: {
      restored: [...a.layers.restored, ...b.layers.restored],
      changing: [...a.layers.changing, ...b.layers.changing],
    },
    uses: a.uses && [...a.uses, ...(b.uses ?? [])],
  };
}

async function listInConfig(request: Request): Promise<RollbackFunctions> {
  const { workspace, rollback, ignore, reader } = request;
  const { artifacts, chosen, evidence } = rollback;
  const all = await findConfigured(
    [...chosen.keys()].filter((name) => listsFunctions(workspace, name)),
    request,
  );
  const existing = all.filter(({ latest }) => latest !== undefined);
  const digestOf = (name: string, hash: string | undefined): string =>
    releaseWithHash(name, hash, evidence)?.packages[name]?.digest ?? FOREIGN;
  const functions = existing.map((one) => {
    const artifact = artifacts.get(one.name) as Artifact;
    const use = toUse(one, artifact, { digest: digestOf(one.name, one.latest?.hash) });
    return { ...routesOfConfigured(one, workspace, ignore), name: one.name, artifact, isSigned: false, use };
  });

  const layers: RollbackFunctions["layers"] = { restored: [], changing: [] };
  for (const { name, latest } of existing) {
    const own = workspace.packages.find((pkg) => pkg.name === name)?.layers?.packages ?? [];
    for (const layer of own.filter((one) => isRestored(rollback, one))) {
      for (const arn of latest?.layers ?? []) {
        const digest = digestOf(layer, await reader.layer(arn).catch(() => undefined));
        if (digest !== FOREIGN) layers.restored.push(unqualified(arn));
        if (digest !== FOREIGN && digest !== artifacts.get(layer)?.digest) layers.changing.push(unqualified(arn));
      }
    }
  }
  return {
    functions: functions.filter(({ name }) => isRestored(rollback, name)),
    layers,
    uses: functions.map(({ use }) => use),
  };
}

async function listInState(store: Store, { workspace, rollback, ignore, host }: Request): Promise<RollbackFunctions> {
  const { artifacts, evidence } = rollback;
  const recorded = lastKnownFunctions(evidence).filter(
    (one) => artifacts.has(one.package) && !listsFunctions(workspace, one.package),
  );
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
  return { functions, layers, uses: subjects && [...subjects.functions, ...subjects.layers].map(({ use }) => use) };
}
