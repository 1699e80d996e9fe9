import type { Artifacts } from "../../store/artifact.ts";
import { type Attempt, type AttemptEnding, attemptLog, deploymentLog } from "../../store/records/deployments.ts";
import { warnIfReadOnly } from "../../store/records/record.ts";
import { readRelease } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { messageOf } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import { destinationOf } from "../../terraform/destination.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import { hasTraffic, trafficOf } from "../../workspace/traffic.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { FOREIGN } from "../running/configured.ts";
import { digestsOf, functionsOf } from "../running/match.ts";
import { noteRelease } from "./record.ts";
import { type LoggedFlags, signEntry } from "./signature.ts";

export interface OpenAttempt {
  /** Records how the attempt ended. It never throws, which would hide the deployment's own error. */
  end(ending: AttemptEnding): Promise<void>;
  /** Whether an attempt at another release has begun since. */
  isOvertaken(): Promise<boolean>;
}

export interface AttemptStart extends Pick<Attempt, "withdrawnSettings"> {
  artifacts: Artifacts;
  /** The functions and layers as they are now. */
  uses: readonly PackageUse[];
  flags: LoggedFlags;
}

/** Records that these artifacts are about to replace what `uses` have, so that even a kill leaves a trace. */
export async function beginAttempt(
  workspace: Workspace,
  store: Store,
  { artifacts, uses, flags, withdrawnSettings }: AttemptStart,
  host: Host,
): Promise<OpenAttempt> {
  const destination = destinationOf(workspace);
  const log = attemptLog(store, destination);
  const before = digestsOf(uses.filter(({ digest }) => digest !== FOREIGN)) ?? {};
  const [release, signature] = await Promise.all([
    noteRelease(workspace, store, artifacts, host),
    signEntry(workspace, flags),
  ]);
  const number = await warnIfReadOnly(host, "record the attempt", async () =>
    log.append({
      release,
      time: new Date().toISOString(),
      after: await deploymentLog(store, destination).lastNumber(),
      ...(await asServed(workspace, store, { before, functions: functionsOf(uses) })),
      withdrawnSettings,
      ...signature,
    }),
  );
  return {
    end: async (ending) => {
      if (number === undefined) return;
      const isShort = ending === "applied" || ending === "superseded" || ending === "incomplete";
      await log
        .complete(number, isShort ? { outcome: "succeeded", shortfall: ending } : { outcome: ending })
        .catch((error: unknown) =>
          warn(host, "record-unavailable", `could not record the outcome: ${messageOf(error)}`),
        );
    },
    isOvertaken: async () => {
      const [newest] = number === undefined ? [] : await log.latest(1);
      return newest !== undefined && newest.number !== number && newest.release !== release;
    },
  };
}

type Found = Pick<Attempt, "before" | "functions">;

/** The state has what was last applied. Behind a shifted alias, what served is what was last verified. */
async function asServed(workspace: Workspace, store: Store, inState: Found): Promise<Found> {
  const [last] = hasTraffic(workspace) ? await deploymentLog(store, destinationOf(workspace)).latest(1) : [];
  const release = last && (await readRelease(store, workspace.stack, last.release));
  if (release === undefined) return inState;
  const before = { ...inState.before };
  const functions = inState.functions.map((one) => {
    const served = last?.functions?.find(({ arn }) => arn === one.arn);
    const alias = served?.aliases?.find(({ name }) => name === trafficOf(workspace, one.package)?.alias);
    const digest = release.packages[one.package]?.digest;
    if (!served || alias?.mover !== "other" || !digest || !before[one.package]) return one;
    before[one.package] = digest;
    return { ...served, aliases: undefined, references: undefined };
  });
  return { before, functions };
}
