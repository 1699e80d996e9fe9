import { existsSync } from "node:fs";
import type { LiveReferences } from "../../lambda/live-references.ts";
import { type ZipId, zipId } from "../../store/records/marks.ts";
import { stackFolder } from "../../store/records/record.ts";
import type { AwsAccess } from "../../system/aws/access.ts";
import { codeOf, ShipError, toShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files.ts";
import { type Host, warn } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { readTfvars } from "../../terraform/tfvars/file.ts";
import type { StoreSettings, Workspace } from "../../workspace/workspace.ts";
import { type StoreRecords, zipsOf } from "./records.ts";

export interface Retention {
  keep: number;
  /** What happened after this moment is kept. */
  sinceMs: number;
}

/** The config's stacks that use the same bucket and prefix as `workspace`, itself included. */
export function stacksSharingStore(workspace: Workspace, records: StoreRecords, host: Host): Workspace[] {
  const onRecord = new Set(records.releases.map(({ folder }) => folder));
  const sharing = [null, ...workspace.stackNames]
    .map((stack) => workspace.withStack(stack))
    .filter((other) => {
      try {
        return placeOf(other.store) === placeOf(workspace.store);
      } catch (error) {
        // A stack whose store is incomplete here matters only if it has ever built into this one.
        if (onRecord.has(stackFolder(other.stack)) || !/^(variable-unset|config-invalid)$/.test(codeOf(error) ?? ""))
          throw error;
        return false;
      }
    });
  const strangers = [...onRecord].filter((folder) => !sharing.some(({ stack }) => stackFolder(stack) === folder));
  if (strangers.length > 0) {
    warn(
      host,
      "stack-unconfigured",
      `the store also has releases of ${listSome(strangers.map(quote))}, which this config does not put there; their records are heeded, but not their tfvars or accounts`,
    );
  }
  return sharing;
}

/** The zips that the tfvars files, and the releases and deployments to keep, name. */
export function namedZips(
  stacks: readonly Workspace[],
  { releases, logs }: StoreRecords,
  { keep, sinceMs }: Retention,
): Set<ZipId> {
  const counts = new Map<string, number>();
  const isKept = (group: string, time: string, most: number): boolean => {
    counts.set(group, (counts.get(group) ?? 0) + 1);
    return (counts.get(group) as number) <= most || !(Date.parse(time) <= sinceMs);
  };
  // What is deployed now stays, whatever --keep says.
  const deployments = logs.filter(({ isRollback, site, time }) => !isRollback && isKept(site, time, Math.max(keep, 1)));
  const deployed = new Set(deployments.map(({ folder, release }) => `${folder}/${release}`));
  const kept = releases.filter(({ folder, id, time }) => isKept(folder, time, keep) || deployed.has(`${folder}/${id}`));

  const known = new Set(releases.map(({ folder, id }) => `${folder}/${id}`));
  const lost = deployments.find(({ folder, release }) => !known.has(`${folder}/${release}`));
  if (lost)
    throw unreadable(`the record of the deployed release ${lost.release} is missing`, "restore its previous version");
  return new Set([...kept.flatMap(zipsOf), ...stacks.flatMap(zipsInTfvars)]);
}

/** What Lambda has, in the account and region of each stack. */
export async function liveReferences(stacks: readonly Workspace[]): Promise<LiveReferences[]> {
  const { readLiveReferences } = await import("../../lambda/live-references.ts");
  const accesses = new Map<string, AwsAccess>();
  for (const { store } of stacks) {
    const access = store.kind === "s3" ? { region: store.region, profile: store.profile, roleArn: store.roleArn } : {};
    accesses.set(JSON.stringify(access), access);
  }
  return Promise.all([...accesses.values()].map(readLiveReferences)).catch((error: unknown) => {
    const { message, fix } = toShipError(error);
    throw unreadable(`Lambda cannot be asked what is live (${message})`, `${fix}; or pass --no-live-check`);
  });
}

function zipsInTfvars(workspace: Workspace): ZipId[] {
  const tfvars = readTfvars(workspace);
  if (tfvars === undefined && existsSync(workspace.output)) {
    throw unreadable(`${displayPath(workspace.output)} is damaged`, "write it again with lambda-ship build or pull");
  }
  return [...(tfvars?.artifacts ?? [])].map(([name, { digest }]) => zipId(name, digest));
}

export function placeOf(store: StoreSettings): string {
  return store.kind === "s3" ? `${store.bucket}/${store.prefix}` : store.folder;
}

function unreadable(reason: string, fix: string): ShipError {
  return new ShipError({ code: "reference-unreadable", message: `nothing was deleted: ${reason}`, fix });
}
