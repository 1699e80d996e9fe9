import { existsSync } from "node:fs";
import { type ZipId, zipId } from "../../store/records/marks.ts";
import { stackFolder } from "../../store/records/record.ts";
import { codeOf, ShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files/paths.ts";
import { type Host, warn } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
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

/** The zips that the tfvars files, and the releases and deployments to keep, name. */
export function namedZips(
  stacks: readonly Workspace[],
  { releases, logs }: StoreRecords,
  { keep, sinceMs }: Retention,
): Set<ZipId> {
  const counts = new Map<string, number>();
  const isKept = (group: string, time: string, max: number): boolean => {
    counts.set(group, (counts.get(group) ?? 0) + 1);
    return (counts.get(group) as number) <= max || !(Date.parse(time) <= sinceMs);
  };
  // What is deployed now stays, whatever --keep says.
  const all = logs.filter(({ log }) => log === "deployed");
  const isRepeat = (index: number): boolean =>
    all[index - 1]?.destination === all[index]?.destination && all[index - 1]?.release === all[index]?.release;
  const deployments = all.filter(
    ({ destination, time }, index) => !isRepeat(index) && isKept(destination, time, Math.max(keep, 1)),
  );
  // So does what an attempt or a rollback may have left running since.
  const unsettled = logs.filter(
    ({ log, destination, time }) =>
      log !== "deployed" && time > (deployments.find((one) => one.destination === destination)?.time ?? ""),
  );
  const deployed = new Set([...deployments, ...unsettled].map(({ folder, aim }) => `${folder}/${aim}`));
  const kept = releases.filter(
    ({ folder, id, time, dev }) =>
      (dev ? isKept("", time, 0) : isKept(folder, time, keep)) || deployed.has(`${folder}/${id}`),
  );

  const known = new Set(releases.map(({ folder, id }) => `${folder}/${id}`));
  const lost = deployments.find(({ folder, release }) => !known.has(`${folder}/${release}`));
  if (lost)
    throw unreadable(
      `the record of the deployed release ${lost.release} is missing`,
      "restore its previous version, or check out its commit and build it again",
    );
  return new Set([...kept.flatMap(zipsOf), ...stacks.flatMap(zipsInTfvars)]);
}

function zipsInTfvars(workspace: Workspace): ZipId[] {
  const tfvars = readTfvars(workspace);
  if (tfvars === undefined && existsSync(workspace.tfvarsPath())) {
    throw unreadable(
      `${displayPath(workspace.tfvarsPath())} is damaged`,
      `write it again with ${commandLine("pull", workspace)}`,
    );
  }
  return [...(tfvars?.artifacts ?? [])].map(([name, { digest }]) => zipId(name, digest));
}

function placeOf(store: StoreSettings): string {
  return store.kind === "s3" ? `${store.bucket}/${store.prefix}` : store.folder;
}

export function unreadable(reason: string, fix: string): ShipError {
  return new ShipError({ code: "reference-unreadable", message: `nothing was deleted: ${reason}`, fix });
}
