import { existsSync } from "node:fs";
import { type ZipId, zipId } from "../../store/records/marks.ts";
import { stackFolder } from "../../store/records/record.ts";
import type { Store } from "../../store/store.ts";
import { codeOf, ShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files/paths.ts";
import { type Host, warn } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { readTfvars } from "../../terraform/tfvars/file.ts";
import type { StoreSettings, Workspace } from "../../workspace/workspace.ts";
import { readAllPointers } from "../pointer.ts";
import { currentDeployments, type StoredLogEntry, type StoredRelease, type StoreRecords } from "./records.ts";

export interface Retention {
  keep: number;
  /** What happened after this moment is kept. */
  sinceMs: number;
}

/** The stacks that this run does not collect for: their store is another, or is not known here. */
export function stacksElsewhere(workspace: Workspace): string[] {
  const here = placeOf(workspace.storeSettings());
  return workspace.stackNames.filter((stack) => {
    const theirs = completeStoreOf(workspace.withStack(stack));
    return theirs === undefined || placeOf(theirs) !== here;
  });
}

/** The config's stacks that use the same bucket and prefix as `workspace`, itself included. */
export function stacksSharingStore(workspace: Workspace, records: StoreRecords, host: Host): Workspace[] {
  const onRecord = new Set(records.releases.map(({ folder }) => folder));
  const sharing = [null, ...workspace.stackNames]
    .map((stack) => workspace.withStack(stack))
    .filter((other) => {
      try {
        return placeOf(other.storeSettings()) === placeOf(workspace.storeSettings());
      } catch (error) {
        // Another stack's store settings may need variables that are unset. That matters only if it has used this
        // store.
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

export interface Kept {
  releases: StoredRelease[];
  /** The deployments to keep, and the attempts since the oldest of them. */
  entries: StoredLogEntry[];
  /** What the attempts and rollbacks since the last deployment set out to run. */
  unsettled: StoredRelease[];
}

/** The releases and deployments that the limits keep. */
export function findKept(records: StoreRecords, { keep, sinceMs }: Retention): Kept {
  const { releases, logs } = records;
  const counts = new Map<string, number>();
  const isKept = (group: string, time: string, max: number): boolean => {
    counts.set(group, (counts.get(group) ?? 0) + 1);
    return (counts.get(group) as number) <= max || !(Date.parse(time) <= sinceMs);
  };
  const all = logs.filter(({ log }) => log === "deployed");
  // What is deployed now stays, whatever --keep says. Deployments of one release in a row count as one.
  const current = currentDeployments(records);
  let isRunKept = false;
  const deployments = all.filter((entry, index) => {
    const isRepeat = all[index - 1]?.destination === entry.destination && all[index - 1]?.release === entry.release;
    if (!isRepeat) isRunKept = isKept(entry.destination, entry.time, keep);
    return isRunKept || current.includes(entry);
  });
  // So does what an attempt or a rollback may have left running since.
  const unsettled = logs.filter(
    ({ log, destination, time }) =>
      log !== "deployed" && time > (deployments.find((one) => one.destination === destination)?.time ?? ""),
  );
  const aimsOf = (entries: readonly StoredLogEntry[]): Set<StoredRelease> => {
    const aims = new Set(entries.map(({ folder, aim }) => `${folder}/${aim}`));
    return new Set(releases.filter(({ folder, id }) => aims.has(`${folder}/${id}`)));
  };

  const known = new Set(releases.map(({ folder, id }) => `${folder}/${id}`));
  const lost = deployments.find(({ folder, release }) => !known.has(`${folder}/${release}`));
  if (lost)
    throw unreadable(
      `the record of the deployed release ${lost.release} is missing`,
      "restore its previous version, or check out its commit and build it again",
    );
  const deployed = aimsOf([...deployments, ...unsettled]);
  // An attempt names the versions that it found, to which a rollback may go back.
  const attempts = logs.filter(
    ({ log, destination, time }) =>
      log === "attempts" && time > (deployments.findLast((one) => one.destination === destination)?.time ?? ""),
  );
  return {
    releases: releases.filter(
      (one) => isKept(one.dev ? "" : one.folder, one.time, one.dev ? 0 : keep) || deployed.has(one),
    ),
    entries: [...deployments, ...attempts],
    unsettled: [...aimsOf(unsettled)],
  };
}

export function zipsInTfvars(workspace: Workspace): ZipId[] {
  const tfvars = readTfvars(workspace);
  if (tfvars === undefined && existsSync(workspace.tfvarsPath())) {
    throw unreadable(
      `${displayPath(workspace.tfvarsPath())} is damaged`,
      `write it again with ${commandLine("pull", workspace)}`,
    );
  }
  return [...(tfvars?.artifacts ?? [])].map(([name, { digest }]) => zipId(name, digest));
}

/** Another repository's Terraform creates functions from these. */
export async function zipsInPointers(workspace: Workspace, store: Store): Promise<ZipId[]> {
  return [...(await readAllPointers(workspace, store))].flatMap(([path, pointer]) => {
    if (pointer === undefined)
      throw unreadable(`the record ${path} is damaged`, "write it again with deploy, for its stack");
    return [...pointer.artifacts].map(([name, { digest }]) => zipId(name, digest));
  });
}

function placeOf(store: StoreSettings): string {
  return store.kind === "s3" ? `${store.bucket}/${store.prefix}` : store.folder;
}

export function unreadable(reason: string, fix: string): ShipError {
  return new ShipError({ code: "reference-unreadable", message: `nothing was deleted: ${reason}`, fix });
}

/** Undefined for a stack whose settings are incomplete here. */
export function completeStoreOf(workspace: Workspace): StoreSettings | undefined {
  try {
    return workspace.storeSettings();
  } catch (error) {
    if (codeOf(error) === "variable-unset" || codeOf(error) === "config-invalid") return undefined;
    throw error;
  }
}
