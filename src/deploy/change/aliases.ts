// The one way in which lambda-ship moves an alias.

import { regionOf } from "../../aws/clients.ts";
import { qualifierOf, shortNameOf, unqualified } from "../../aws/lambda/arn.ts";
import type { LiveLambda } from "../../aws/lambda/live-code.ts";
import type { LiveAlias, Weights } from "../../aws/lambda/replies.ts";
import { ShipError } from "../../system/errors.ts";
import { type Host, report } from "../../system/progress.ts";
import { shellWord } from "../../system/text.ts";

export interface AliasMove {
  /** The alias as it was when the move was decided. */
  from: LiveAlias;
  version: string;
  /** None by default. */
  weights?: Weights;
  /** Whether to move it all the same if it has changed. By default, unless it names a version that `from` did not. */
  mayOverwrite?: ((now: LiveAlias) => boolean) | undefined;
}

export interface MovedAlias {
  arn: string;
  version: string;
}

const MAX_TRIES = 5;

/** Waits until the version is ready. */
export async function moveAlias(lambda: LiveLambda, move: AliasMove, host: Host): Promise<MovedAlias> {
  const { from, version, weights } = move;
  const { arn } = from;
  const item = shortNameOf(arn);
  const onWait = (): void => report(host, item, "working", `waiting for version ${version} to be ready`);
  const target = await lambda.readFunction(`${unqualified(arn)}:${version}`, onWait);
  if (target === undefined || target.failure !== undefined) {
    throw new ShipError({
      code: "update-failed",
      message: `${item} cannot go to version ${version}: ${target?.failure ?? "it is gone"}`,
      fix: "correct that, and run the command again",
    });
  }
  const foreseen = [version, ...versionsOf(from)];
  // A canary's next step changes the revision, but brings no version that the decision did not know.
  const { mayOverwrite = (alias) => versionsOf(alias).every((one) => foreseen.includes(one)) } = move;
  let now: LiveAlias | undefined = from;
  for (let tries = 0; tries < MAX_TRIES && now && mayOverwrite(now); tries++) {
    if (await lambda.updateAlias(now, version, weights)) {
      report(host, item, "done", `moved to version ${version}`);
      return { arn, version };
    }
    now = await lambda.readAlias(arn);
  }
  throw aliasMoved(arn, now);
}

export function aliasMoved(arn: string, now: LiveAlias | undefined): ShipError {
  const item = shortNameOf(arn);
  return new ShipError({
    code: "alias-moved",
    message: `someone else has just ${now ? `moved ${item} to version ${now.version}` : `deleted ${item}`}, so it was left alone`,
    fix: "stop whatever else is deploying, and run the command again",
  });
}

function versionsOf({ version, weights }: LiveAlias): string[] {
  return [version, ...Object.keys(weights)];
}

/** How a person moves the alias. */
export function moveCommand(arn: string, version: string): string {
  const alias = `--region ${regionOf(arn)} --function-name ${unqualified(arn)} --name ${qualifierOf(arn)}`;
  return `aws lambda update-alias ${alias} --function-version ${shellWord(version)} --routing-config 'AdditionalVersionWeights={}'`;
}
