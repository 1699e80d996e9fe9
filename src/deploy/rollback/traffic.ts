// The first half of a rollback, which needs neither Terraform nor its lock: the aliases, and then `$LATEST`.

import { LATEST, shortNameOf } from "../../aws/lambda/arn.ts";
import type { LiveAlias } from "../../aws/lambda/replies.ts";
import { ServingReader } from "../../releases/running/serving.ts";
import { awaitWarmUp } from "../../releases/running/warm-up.ts";
import { throwIfAborted } from "../../system/abort.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { ShipError } from "../../system/errors.ts";
import { type Host, report, step } from "../../system/progress.ts";
import { moveAlias } from "../change/aliases.ts";
import { CONCURRENT_UPDATES, type Services, setCode } from "../change/code.ts";
import type { DeployResult } from "../deploy.ts";
import type { Restoration } from "./restoration.ts";

export function changesTraffic({ moves, latest }: Restoration): boolean {
  return moves.length > 0 || latest === "set";
}

/** Notes each change in `done`. A failure holds back no other function, and is among those that it returns. */
export async function restoreTraffic(
  services: Services,
  restorations: readonly Restoration[],
  done: Pick<DeployResult, "moved" | "repaired">,
  host: Host,
): Promise<ShipError[]> {
  const { lambda } = services;
  const failures: ShipError[] = [];
  const orNote = async (item: string, work: () => Promise<void>): Promise<void> => {
    try {
      await work();
    } catch (error) {
      throwIfAborted();
      report(host, item, "failed", "failed");
      failures.push(ShipError.from(error));
    }
  };
  // All at once: the client keeps the requests within Lambda's quota.
  const move = ({ moves, shifted }: Restoration, version: string): Promise<void>[] =>
    moves.map(({ arn, alias }) =>
      orNote(shortNameOf(arn), async () => {
        // A rollback wins over a shift that is under way.
        const mayOverwrite = arn === shifted ? () => true : undefined;
        done.moved.push(await moveAlias(lambda, { from: alias as LiveAlias, version, mayOverwrite }, host));
      }),
    );
  const aliasesOf = (some: readonly Restoration[]): string[] =>
    some.flatMap(({ moves }) => moves.map(({ arn }) => shortNameOf(arn)));

  const onRecord = restorations.filter(({ earlier, moves }) => earlier && moves.length > 0);
  if (onRecord.length > 0) {
    await step(host, "Move aliases", aliasesOf(onRecord), () =>
      Promise.all(onRecord.flatMap((one) => move(one, one.earlier?.version ?? LATEST))),
    );
  }

  const needsVersion = ({ earlier, moves }: Restoration): boolean => earlier === undefined && moves.length > 0;
  // Those whose requests wait for it come first.
  const updated = restorations
    .filter((one) => one.latest === "set" || needsVersion(one))
    .sort((a, b) => Number(onRecord.includes(a)) - Number(onRecord.includes(b)));
  const update = async (one: Restoration): Promise<void> => {
    // Terraform takes the newest version for the function's own, so that must not stay the withdrawn one.
    const publishesToo = one.use ? one.use.resource.values.publish === true : one.routes.length > 0;
    const publishes = needsVersion(one) || (publishesToo && one.withdrawnSettings.length === 0);
    const { version, failure } = await setCode(services, { ...one, publishes });
    if (failure !== undefined) throw notRestored(`${one.address} does not run the earlier code: ${failure}`);
    done.repaired.push(one.address);
    report(host, one.address, "done", "code put back");
    if (needsVersion(one)) await Promise.all(move(one, version));
  };
  if (updated.length > 0) {
    const addresses = updated.map(({ address }) => address);
    await step(host, "Put the code back", addresses, () =>
      mapConcurrently(updated, CONCURRENT_UPDATES, (one) => orNote(one.address, () => update(one))),
    );
  }

  const reader = new ServingReader(lambda, host);
  const warmUps = restorations.flatMap(({ arn, moves }) =>
    moves.flatMap((route) => {
      const item = shortNameOf(route.arn);
      const wait = async (): Promise<void> => {
        const now = await reader.follow(arn, { ...route, weights: {} }, await lambda.readAlias(route.arn));
        const { failure } = await awaitWarmUp(reader, now, item, host);
        if (failure !== undefined) throw notRestored(`${item} still serves the withdrawn version: ${failure}`);
        report(host, item, "done", "");
      };
      return done.moved.some((one) => one.arn === route.arn) ? () => orNote(item, wait) : [];
    }),
  );
  if (warmUps.length > 0) await step(host, "Confirm aliases", [], () => Promise.all(warmUps.map((wait) => wait())));
  return failures;
}

function notRestored(message: string): ShipError {
  return new ShipError({ code: "update-failed", message, fix: "correct that, and run the command again" });
}
