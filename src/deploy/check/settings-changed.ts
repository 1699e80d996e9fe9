// A rollback takes settings out of service as well as code, and old code may not run with today's settings.

import { isDeepStrictEqual } from "node:util";
import { unqualified } from "../../aws/lambda/arn.ts";
import { VARIABLE_PREFIX } from "../../aws/lambda/settings.ts";
import { type Evidence, readEvidence, recordedFunctions } from "../../releases/running/evidence.ts";
import { type Needs, needsOf } from "../../releases/running/match.ts";
import type { Artifacts } from "../../store/artifact.ts";
import { openStore } from "../../store/open.ts";
import { wasAllowedSince } from "../../store/records/allowances.ts";
import { attemptLog } from "../../store/records/deployments.ts";
import type { Release } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import type { Host } from "../../system/progress.ts";
import { listSome } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { findPackageUses, type PackageUse } from "../../terraform/package-use.ts";
import { isMarked, type Plan, type PlannedResource } from "../../terraform/plan/plan.ts";
import { ALIAS, FUNCTION, textOf, variablesOf } from "../../terraform/resource.ts";
import { readOwnTfvars } from "../../terraform/tfvars/file.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Fault } from "./rules/rule.ts";

type PlannedUse = PackageUse<PlannedResource>;

const ATTEMPTS_READ = 20;

/** Why code that ran with `then` cannot have run with `now`. What either does not say is not compared. */
export function describeUnmetNeeds(then: Needs, now: Needs): string[] {
  const changed = (["runtime", "handler", "architecture"] as const).flatMap((name) =>
    then[name] && now[name] && then[name] !== now[name]
      ? `it ran with the ${name} ${then[name]}, not ${now[name]}`
      : [],
  );
  const gone = then.variables?.filter((name) => now.variables?.includes(name) === false) ?? [];
  const variables = gone.length === 1 ? `the variable ${gone[0]} is` : `the variables ${listSome(gone, 20)} are`;
  return gone.length > 0 ? [...changed, `${variables} gone`] : changed;
}

/** "check out commit 9c1e2f0": the configuration that the release last ran with. */
export function checkOutOf({ id, commit }: Pick<Release, "id" | "commit">, { timeline }: Evidence): string {
  const known = timeline.deployments.find((one) => one.release === id && one.commit)?.commit ?? commit;
  return known ? `check out commit ${known.slice(0, 12)}` : `restore the Terraform files that release ${id} ran with`;
}

/** Reads the store only for a plan that moves an alias, or that changes code to a release which was chosen. */
export async function findChangedSettings(
  workspace: Workspace,
  plan: Plan,
  artifacts: Artifacts,
  host: Host,
): Promise<Fault[]> {
  const uses = findPackageUses(plan.resources, artifacts).filter(({ resource }) => resource.type === FUNCTION);
  const before = new Map(
    findPackageUses(plan.priorResources, artifacts).map((use) => [use.resource.address, use.digest]),
  );
  const pinned = readOwnTfvars(workspace)?.pinned ?? [];
  const chosen = uses.filter(
    ({ resource, name, digest }) => pinned.includes(name) && (before.get(resource.address) ?? digest) !== digest,
  );
  const moving = plan.resources.filter(
    ({ type, action, before, values }) =>
      type === ALIAS && action === "update" && before.function_version !== values.function_version,
  );
  if (chosen.length + moving.length === 0) return [];
  const store = await openStore(workspace.storeSettings(), host);
  const unfit = chosen.length > 0 ? findUnfit(workspace, chosen, await readEvidence(workspace, store)) : [];
  const withdrawn = moving.length > 0 ? await findWithdrawn(workspace, store, uses, moving) : [];
  return [...unfit, ...withdrawn.filter(({ address }) => !unfit.some((one) => one.address === address))];
}

function findUnfit(workspace: Workspace, uses: readonly PlannedUse[], evidence: Evidence): Fault[] {
  return uses.flatMap(({ resource, name, digest }): Fault[] => {
    const arn = textOf(resource, "arn");
    const then = recordedFunctions(evidence).find((one) => one.arn === arn && one.digest === digest && one.version);
    const isUnknown = isMarked(resource.unknown, "environment");
    const unmet = then
      ? describeUnmetNeeds(then, { ...needsOf(resource), ...(isUnknown && { variables: undefined }) })
      : [];
    const releases = [...evidence.releases.values()].filter(({ packages }) => packages[name]?.digest === digest);
    const release = releases.find(({ id }) => id === then?.event.release) ?? releases[0];
    if (unmet.length === 0 || release === undefined) return [];
    const message = `this plan gives it earlier code with other settings: ${unmet.join(", and ")}`;
    const restore = commandLine(`rollback ${release.id} --apply --all`, workspace);
    const fix = `${checkOutOf(release, evidence)}, and run ${restore}; or, if that code runs with these settings, pass --ignore settings-changed`;
    return [{ level: "error", address: resource.address, message, fix }];
  });
}

/** `$LATEST` still has the withdrawn settings, so a plan that changes none of them would publish them again. */
async function findWithdrawn(
  workspace: Workspace,
  store: Store,
  uses: readonly PlannedUse[],
  moving: readonly PlannedResource[],
): Promise<Fault[]> {
  const destination = destinationOf(workspace);
  const attempts = await attemptLog(store, destination).latest(ATTEMPTS_READ);
  const all = attempts.flatMap(({ withdrawnSettings = [], time }) =>
    withdrawnSettings.map((one) => ({ ...one, time })),
  );
  const faults: Fault[] = [];
  for (const { resource, name } of uses) {
    const withdrawn = all.find(({ arn }) => arn === textOf(resource, "arn"));
    const alias = moving.find(
      ({ before }) =>
        unqualified(String(before.arn)) === withdrawn?.arn && before.function_version === withdrawn.version,
    );
    if (!withdrawn || !alias || withdrawn.names.some((one) => changesSetting(resource, one))) continue;
    if (await wasAllowedSince(store, destination, name, withdrawn.time)) continue;
    faults.push({
      level: "error",
      address: resource.address,
      message: `this plan moves ${alias.address} onto the ${listSome(withdrawn.names, 20)} that a rollback withdrew`,
      fix: `revert or correct that in Terraform; if it was not at fault, run ${commandLine(`allow ${name}`, workspace)}`,
    });
  }
  return faults;
}

function changesSetting({ before, values, unknown }: PlannedResource, name: string): boolean {
  if (!name.startsWith(VARIABLE_PREFIX))
    return isMarked(unknown, name) || !isDeepStrictEqual(before[name], values[name]);
  const variable = name.slice(VARIABLE_PREFIX.length);
  return variablesOf(before)[variable] !== variablesOf(values)[variable];
}
