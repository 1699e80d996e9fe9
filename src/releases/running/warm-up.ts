// When an alias with provisioned concurrency moves, Lambda leaves its requests with the old version, as a weight,
// until the new one is warm.

import { unqualified } from "../../aws/lambda/arn.ts";
import { untilSettled } from "../../aws/lambda/poll.ts";
import { codeOf } from "../../system/errors.ts";
import { type Host, report, warn } from "../../system/progress.ts";
import { type LiveRoute, type ServingReader, servedBy } from "./serving.ts";

export interface WarmedRoute extends LiveRoute {
  /** Why provisioning failed. The old version then goes on serving. */
  failure?: string | undefined;
}

/** Resolves to the route as it is once Lambda has stopped moving its requests. `item` is its line in the progress. */
export async function awaitWarmUp(
  reader: ServingReader,
  first: LiveRoute,
  item: string,
  host: Host,
): Promise<WarmedRoute> {
  const { lambda } = reader;
  const lingering = (route: LiveRoute): string[] =>
    servedBy(route).flatMap(({ version }) => (version === route.alias?.version ? [] : version));
  if (first.alias === undefined || lingering(first).length === 0) return first;

  let isUnreadable = false;
  const look = async (): Promise<WarmedRoute & { isWarming: boolean }> => {
    const provisioning = isUnreadable
      ? undefined
      : await lambda.readProvisioning(first.arn).catch((error: unknown) => {
          if (codeOf(error) !== "access-denied" && codeOf(error) !== "aws-request-failed") throw error;
          const message = `without lambda:GetProvisionedConcurrencyConfig, a warm-up of ${first.arn} is told only by its weights`;
          warn(host, "warm-up-unread", message);
          isUnreadable = true;
          return undefined;
        });
    // After the status, so that a warm-up which has just ended does not look like a weight that was set by hand.
    const route = await reader.follow(unqualified(first.arn), first, await lambda.readAlias(first.arn));
    const isHeld = lingering(route).length > 0;
    const failure =
      isHeld && provisioning?.status === "FAILED"
        ? `its provisioned concurrency failed: ${provisioning.reason ?? "no reason given"}`
        : undefined;
    const isWarming = isUnreadable ? route.shares[0]?.share === 0 : provisioning?.status === "IN_PROGRESS";
    return { ...route, failure, isWarming: isHeld && isWarming };
  };
  const onWait = (): void => {
    const waiting = `version ${lingering(first).join(" and ")} still serves until version ${first.alias?.version} is warm`;
    report(host, item, "working", `waiting for provisioned concurrency: ${waiting}`);
  };
  return untilSettled(first.arn, look, ({ isWarming }) => !isWarming, onWait);
}
