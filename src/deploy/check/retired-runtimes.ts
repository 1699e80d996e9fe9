import { describeRetirement } from "../../aws/lambda/retirement.ts";
import type { Host } from "../../system/progress.ts";
import { listSome } from "../../system/text.ts";
import type { Plan } from "../../terraform/plan/plan.ts";
import { FUNCTION, textOf } from "../../terraform/resource.ts";

/** A line for each deprecated runtime. It is no warning, so that a date does not fail a strict pipeline. */
export function noteRetiredRuntimes(plan: Plan, host: Host): void {
  const functions = plan.resources.filter(({ mode, type }) => mode === "managed" && type === FUNCTION);
  for (const runtime of new Set(functions.flatMap((one) => textOf(one, "runtime") ?? []))) {
    const retirement = describeRetirement(runtime);
    if (retirement === undefined) continue;
    const users = functions.filter((one) => textOf(one, "runtime") === runtime).map(({ address }) => address);
    host.notify({ type: "text", text: `note: ${runtime} (${listSome(users)}) is deprecated: ${retirement}.` });
  }
}
