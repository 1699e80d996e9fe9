// What a shift must not bring back, and what a failed one keeps out.

import { shortNameOf, unqualified } from "../../aws/lambda/arn.ts";
import { differingSettings } from "../../aws/lambda/settings.ts";
import { signEntry } from "../../releases/log/signature.ts";
import { readTimeline } from "../../releases/log/timeline.ts";
import { findMovedBack } from "../../releases/old-code/moved-back.ts";
import { readRecentTimeline } from "../../releases/old-code/old-code.ts";
import { findRolledBack } from "../../releases/old-code/rolled-back.ts";
import type { ServingReader } from "../../releases/running/serving.ts";
import { wasAllowedSince } from "../../store/records/allowances.ts";
import { deploymentLog, rollbackLog } from "../../store/records/deployments.ts";
import { readRelease, releaseIdOf } from "../../store/records/releases.ts";
import { ShipError } from "../../system/errors.ts";
import { listSome } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { isIgnored } from "../../workspace/ignored-rules.ts";
import { ignoredRules } from "../check/review.ts";
import type { ShiftJob } from "./job.ts";
import type { Move } from "./moves.ts";

const ENTRIES_READ = 20;

export async function requireNotWithdrawn(job: ShiftJob, reader: ServingReader, moves: readonly Move[]): Promise<void> {
  const { workspace, store, verification, options } = job;
  if (workspace.allowsDev) return;
  await requireSettingsNotWithdrawn(job, reader, moves);
  if (options.allowOldCode) return;
  const { artifacts, pinned } = verification.goal;
  const recent = await readRecentTimeline(workspace, store);
  const proposal = { workspace, store, recent, release: pinned.length > 0 ? releaseIdOf(artifacts) : undefined };
  const verified = (recent.deployments[0]?.functions ?? []).flatMap(({ arn, aliases = [] }) =>
    aliases.map(({ name, version }) => `${arn}:${name} ${version}`),
  );
  const returning = moves
    .filter(({ arn, to }) => verified.includes(`${arn} ${to}`))
    .map((move) => ({ ...move, address: move.arn, serves: Number(move.from), wasApplied: Number(move.to) }));
  const [found] = [
    ...(await findRolledBack({ ...proposal, digests: changedCode(job, moves) })),
    ...(await findMovedBack(
      {
        ...proposal,
        digests: digestsOf(
          job,
          returning.map((move) => move.package),
        ),
      },
      returning,
    )),
  ];
  if (found) throw new ShipError({ code: "old-code", message: `this shift ${found.message}`, fix: found.fix });
}

/** Records the changed code of these functions as a rollback would. Resolves to the names of its packages. */
export async function withdraw(job: ShiftJob, blamed: readonly Move[]): Promise<string[]> {
  const { workspace, store, verification, options } = job;
  const destination = destinationOf(workspace);
  const [last] = await deploymentLog(store, destination).latest(1);
  const deployed = last && (await readRelease(store, workspace.stack, last.release));
  // A layer may have been published again with the same files.
  const withdrawn = Object.entries(changedCode(job, blamed)).filter(
    ([name, digest]) => deployed?.packages[name]?.digest !== digest,
  );
  if (withdrawn.length === 0) return [];
  const from = releaseIdOf(verification.goal.artifacts);
  await rollbackLog(store, destination).append({
    ...{ from, to: last?.release ?? from, withdrawn: Object.fromEntries(withdrawn), neverRan: true },
    ...{ time: new Date().toISOString(), after: last?.number ?? 0 },
    ...(await signEntry(workspace, options)),
  });
  return withdrawn.map(([name]) => name);
}

/** The digests of the packages, layers included, in which the new versions differ from the old. */
function changedCode(job: ShiftJob, moves: readonly Move[]): Record<string, string> {
  const layers = job.verification.verdicts.filter(({ kind }) => kind === "layer");
  const names = moves.flatMap(({ package: name, oldCode, newCode }) => [
    ...(oldCode?.hash === newCode.hash ? [] : [name]),
    ...layers.flatMap(({ arn, use }) =>
      newCode.layers.includes(arn) && !oldCode?.layers.includes(arn) ? use.name : [],
    ),
  ]);
  return digestsOf(job, names);
}

function digestsOf({ verification }: ShiftJob, names: readonly string[]): Record<string, string> {
  const artifacts = [...verification.goal.artifacts].filter(([name]) => names.includes(name));
  return Object.fromEntries(artifacts.map(([name, { digest }]) => [name, digest]));
}

/** After a rollback, `$LATEST` still has the settings that it withdrew, and so has each version published since. */
async function requireSettingsNotWithdrawn(
  job: ShiftJob,
  reader: ServingReader,
  moves: readonly Move[],
): Promise<void> {
  const { workspace, store, verification, options } = job;
  const destination = destinationOf(workspace);
  const { attempts, deployments } = await readTimeline(store, destination, {
    attempts: ENTRIES_READ,
    deployments: ENTRIES_READ,
    rollbacks: 0,
  });
  for (const { arn: alias, from, newCode, package: name } of moves) {
    const arn = unqualified(alias);
    const address = verification.verdicts.find((one) => one.arn === arn)?.address ?? arn;
    const rollback = attempts.find(({ withdrawnSettings }) => withdrawnSettings?.some((one) => one.arn === arn));
    const withdrawn = rollback?.withdrawnSettings?.find((one) => one.arn === arn && one.version === from);
    if (!rollback || !withdrawn || isIgnored(ignoredRules(workspace, options), "settings-changed", address)) continue;
    const bad = deployments.find(({ number }) => number === rollback.after)?.functions?.find((one) => one.arn === arn);
    const badCode = bad?.version && bad.version !== from ? await reader.version(arn, bad.version) : undefined;
    if (!badCode || differingSettings(badCode, newCode).some((one) => withdrawn.names.includes(one))) continue;
    if (await wasAllowedSince(store, destination, name, rollback.time)) continue;
    throw new ShipError({
      code: "old-code",
      message: `this shift moves ${shortNameOf(alias)} onto the ${listSome(withdrawn.names, 20)} that a rollback withdrew`,
      fix: `revert or correct that in Terraform; if it was not at fault, run ${commandLine(`allow ${name}`, workspace)}`,
    });
  }
}
