import type { LiveCode, LiveLambda } from "../../aws/lambda/live-code.ts";
import type { Subject } from "./subjects.ts";

export interface Routing {
  /** From 0 to 1: the share of the alias's requests that other code than the package's serves. */
  otherShare: number;
  /** Whether the weights are those that Terraform declares, or leaves to something else. */
  isDeclared: boolean;
}

/** `live` is the alias's main version, which serves the requests that no weight sends elsewhere. */
export async function readRouting(
  lambda: LiveLambda,
  { arn, weights: declared }: Subject,
  live: LiveCode,
  expected: string,
): Promise<Routing> {
  const weights = Object.entries(await lambda.readWeights(arn));
  let otherShare = live.hash === expected ? 0 : weights.reduce((rest, [, weight]) => rest - weight, 1);
  for (const [version, weight] of weights) {
    const code = await lambda.readFunction(`${arn.slice(0, arn.lastIndexOf(":"))}:${version}`, () => {});
    if (code?.hash !== expected) otherShare += weight;
  }
  const isDeclared = declared === undefined || weights.every(([version, weight]) => declared[version] === weight);
  return { otherShare, isDeclared };
}

export function describeShare({ otherShare }: Routing): string {
  return `${Number((otherShare * 100).toFixed(2))}% of its requests go to a version with other code`;
}
