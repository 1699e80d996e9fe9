import { LATEST, shortNameOf } from "../aws/lambda/arn.ts";
import type { LiveAlias } from "../aws/lambda/replies.ts";
import type { LiveRoute } from "../releases/running/serving.ts";
import { mapConcurrently } from "../system/concurrency.ts";
import { type Host, report, step } from "../system/progress.ts";
import { textOf } from "../terraform/resource.ts";
import { type MovedAlias, moveAlias } from "./change/aliases.ts";
import { CONCURRENT_UPDATES, type Services, setCode } from "./change/code.ts";
import type { Inspected } from "./verify/inspect.ts";
import type { Verdict } from "./verify/verdict.ts";

/** What we change ourselves after an apply, because Terraform sees no difference. */
export interface Repair {
  verdict: Verdict;
  setsCode: boolean;
  /** An alias serves a published version, which only a new one can replace. */
  publishes: boolean;
  /** The aliases to move, which Terraform leaves alone. */
  aliases: LiveAlias[];
}

/** Whether to move this alias of a function, although that is left to something else. */
export type TakesOver = (route: LiveRoute, lambda: Verdict) => boolean;

export function findRepairs(inspected: readonly Inspected[], takesOver: TakesOver | undefined): Repair[] {
  const isDrifted = (verdict: Verdict | undefined): boolean =>
    verdict?.fault?.status === "drifted" && verdict.actual !== verdict.expected;
  return inspected.flatMap(({ verdict, latest, routes }) => {
    const hasOldVersion = routes.some((one) => isDrifted(one.verdict) && one.route.alias?.version !== LATEST);
    const setsCode = isDrifted(verdict) || hasOldVersion;
    const aliases = routes.flatMap(({ route, verdict: own }) =>
      own?.fault?.status === "not-serving" && takesOver?.(route, verdict) ? (route.alias ?? []) : [],
    );
    if (latest === undefined || (!setsCode && (aliases.length === 0 || verdict.fault))) return [];
    const publishes = setsCode && (verdict.use.resource.values.publish === true || hasOldVersion || aliases.length > 0);
    return { verdict, setsCode, publishes, aliases };
  });
}

export function describeRepairs(repairs: readonly Repair[]): string {
  const code = repairs
    .filter(({ setsCode }) => setsCode)
    .map(
      ({ verdict: { address, use }, publishes }) =>
        `  ~ ${address}: back to the package ${use.name}${publishes ? ", as a new version" : ""}`,
    );
  const moves = repairs.flatMap(({ aliases }) => aliases.map(({ arn }) => `  ~ ${shortNameOf(arn)}`));
  return [
    code.length > 0 &&
      "Code was replaced outside Terraform, which plans no change for that. UpdateFunctionCode will put it back:",
    ...code,
    moves.length > 0 && "Terraform leaves these aliases on the withdrawn code. They will go to the newest version:",
    ...moves,
  ]
    .filter(Boolean)
    .join("\n");
}

/** Whether a repair holds is for the verification after it to say. */
export async function repair(services: Services, repairs: readonly Repair[], host: Host): Promise<MovedAlias[]> {
  const addresses = repairs.map(({ verdict }) => verdict.address);
  const moved = await step(host, "Repair", addresses, () =>
    mapConcurrently(repairs, CONCURRENT_UPDATES, async ({ verdict, setsCode, publishes, aliases }) => {
      const { address, use } = verdict;
      report(host, address, "working", "updating it");
      const changed = setsCode ? await setCode(services, { ...verdict, artifact: use.artifact, publishes }) : undefined;
      const version = changed?.version ?? textOf(use.resource, "version") ?? LATEST;
      const moves = changed?.failure ? [] : aliases.map((from) => moveAlias(services.lambda, { from, version }, host));
      const done = await Promise.all(moves);
      report(host, address, "done", "put back");
      return done;
    }),
  );
  return moved.flat();
}
