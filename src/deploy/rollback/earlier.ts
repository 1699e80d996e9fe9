// What the store and Lambda remember of a function from when the release that we go back to ran.

import { LATEST } from "../../aws/lambda/arn.ts";
import type { LiveCode } from "../../aws/lambda/replies.ts";
import type { Rollback } from "../../releases/choose/rollback-target.ts";
import { type RecordedFunction, recordedFunctions } from "../../releases/running/evidence.ts";
import { hasDigests, liveHashOf } from "../../releases/running/match.ts";
import type { ServingReader } from "../../releases/running/serving.ts";
import { codeOf } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import type { ListedForRollback } from "./functions.ts";

export interface EarlierVersion {
  version: string;
  code: LiveCode;
}

/** The function's records with the code that it goes back to: first those of that very release. Each part is newest first. */
export function recordsOf(
  { arn, artifact }: ListedForRollback,
  rollback: Rollback,
  hasOtherCode: boolean,
): RecordedFunction[] {
  const { target, evidence } = rollback;
  const all = recordedFunctions(evidence).filter((one) => one.arn === arn && one.digest === artifact.digest);
  const isOfTarget = ({ event }: RecordedFunction): boolean =>
    event.kind === "deployment"
      ? event.release === target.id
      : event.release !== target.id && hasDigests(target, event.before) && changesCode(event.release, rollback);
  // A function that keeps its code is not taken back to the settings of some other release.
  return [...all.filter(isOfTarget), ...(hasOtherCode ? all.filter((one) => !isOfTarget(one)) : [])];
}

/** Whether the release has other code than the target in any package that they share. */
function changesCode(id: string, { target, evidence }: Rollback): boolean {
  const packages = Object.entries(evidence.releases.get(id)?.packages ?? {});
  return packages.some(([name, { digest }]) => (target.packages[name]?.digest ?? digest) !== digest);
}

/** The published version to go back to: one on record that is still sound, or else one that has the hash. */
export async function findEarlierVersion(
  reader: ServingReader,
  {
    arn,
    expected,
    records,
    searches,
  }: { arn: string; expected: string; records: RecordedFunction[]; searches: boolean },
  host: Host,
): Promise<EarlierVersion | undefined> {
  const firstSound = async (versions: readonly (string | undefined)[]): Promise<EarlierVersion | undefined> => {
    for (const version of new Set(versions)) {
      const code = version === undefined || version === LATEST ? undefined : await reader.version(arn, version);
      if (version && code?.hash === expected && code.failure === undefined) return { version, code };
    }
    return undefined;
  };
  const recorded = await firstSound(records.map(({ version }) => version));
  if (recorded || !searches) return recorded;

  const listed = await reader.lambda.listVersions(arn).catch((error: unknown) => {
    if (codeOf(error) !== "access-denied") throw error;
    warn(host, "settings-unjudged", `without lambda:ListVersionsByFunction, no earlier version of ${arn} can be found`);
    return [];
  });
  // A version that was published after the release last ran may have the settings that broke it.
  const ranUntil = Date.parse(records[0]?.event.time ?? "");
  const matching = listed.filter(({ hash }) => hash === expected);
  return firstSound(
    [...matching.filter(({ timeMs }) => timeMs <= ranUntil), ...matching].map(({ version }) => version),
  );
}

/** The hashes of a package's code that the rollback takes out of service: that of every release after its target. */
export function withdrawnHashes({ target, evidence, artifacts }: Rollback, name: string): Set<string> {
  const { releases, timeline } = evidence;
  const [last] = timeline.deployments;
  // Going forward again withdraws an older release.
  const settled = timeline.since(last).length === 0 ? last?.release : undefined;
  const later = [...releases.values()]
    .filter(({ id, time }) => time > target.time || id === settled)
    .flatMap(({ packages }) => packages[name] ?? [])
    .filter(({ digest }) => digest !== artifacts.get(name)?.digest);
  const signed = recordedFunctions(evidence).filter(({ digest }) => later.some((one) => one.digest === digest));
  return new Set([...later.map(liveHashOf), ...signed.flatMap(({ signedHash }) => signedHash ?? [])]);
}
