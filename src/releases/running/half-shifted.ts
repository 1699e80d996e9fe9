import type { LiveLambda } from "../../aws/lambda/live-code.ts";
import type { LiveAlias } from "../../aws/lambda/replies.ts";
import type { Course, Shift } from "../../store/records/shifts.ts";

export interface HalfShifted {
  arn: string;
  /** The new version's share of the requests. */
  percent: number;
}

/** The share that the alias was told to give the new version. Undefined if it is gone, or names a third version. */
export function percentOn({ from, to }: Course, alias: LiveAlias | undefined): number | undefined {
  if (alias === undefined) return undefined;
  const { version, weights } = alias;
  if ([version, ...Object.keys(weights)].some((one) => one !== from && one !== to)) return undefined;
  // During a warm-up, Lambda leaves all the weight with the version that the alias has left.
  const [weight = 0] = Object.values(weights).filter((one) => one < 1);
  return Number((100 * (version === to && to !== from ? 1 - weight : weight)).toFixed(4));
}

/** The aliases that an unfinished shift has moved. */
export async function findHalfShifted(lambda: LiveLambda, shift: Shift | undefined): Promise<HalfShifted[]> {
  const all = (shift?.aliases ?? []).map(async (course) => ({
    arn: course.arn,
    percent: percentOn(course, await lambda.readAlias(course.arn)) ?? 0,
  }));
  return (await Promise.all(all)).filter(({ percent }) => percent > 0);
}
