import * as z from "zod/mini";
import { codeOf, ShipError } from "../system/errors.ts";
import { type Host, report, warn } from "../system/progress.ts";
import { redact } from "../system/secrets.ts";
import { TERRAFORM_FAILED, type TerraformBinary } from "./binary.ts";
import type { SavedPlan } from "./plan/plan-files.ts";

const eventSchema = z.object({
  type: z.string(),
  hook: z.optional(z.object({ resource: z.optional(z.object({ addr: z.string() })), action: z.optional(z.string()) })),
  diagnostic: z.optional(
    z.object({
      severity: z.string(),
      summary: z.string(),
      detail: z.optional(z.string()),
      address: z.optional(z.string()),
      range: z.optional(z.object({ filename: z.string(), start: z.object({ line: z.number() }) })),
    }),
  ),
});

type ApplyEvent = z.infer<typeof eventSchema>;
type Diagnostic = NonNullable<ApplyEvent["diagnostic"]>;

const VERBS: Readonly<Record<string, readonly [string, string]>> = {
  create: ["creating", "created"],
  update: ["updating", "updated"],
  delete: ["destroying", "destroyed"],
  read: ["reading", "read"],
};

// The diagnostic has no address of its own.
const DROPPED_BLOCK =
  /aws_lambda_function[\s\S]*\.(vpc_config|environment):\s+block\s+count\s+changed\s+from\s+0\s+to\s+1/;

export interface ApplyOptions {
  args: readonly string[];
  /**
   * Makes a failure that only comes from blocks the plan had dropped "incomplete", and no error: their values exist
   * now, so the next plan has them.
   */
  mayDropBlocks: boolean;
  /** Hears of each new object, a replacement included. */
  onCreated(address: string): void;
}

/**
 * `incomplete`: the provider failed on a dropped block, which the next plan will have. `stale`: the state has changed
 * since the plan was made, so nothing was applied.
 */
export type ApplyOutcome = "complete" | "incomplete" | "stale";

/** Applies a saved plan and reports on each resource. */
export async function applyPlan(
  terraform: TerraformBinary,
  { file, plan }: SavedPlan,
  { args, mayDropBlocks, onCreated }: ApplyOptions,
  host: Host,
): Promise<ApplyOutcome> {
  // A replacement is two operations on one address.
  const remaining = new Map<string, number>();
  for (const { address, change } of plan.changes)
    remaining.set(address, (remaining.get(address) ?? 0) + change.actions.length);
  const errors: Diagnostic[] = [];

  const onLine = (line: string): void => {
    const { type, hook, diagnostic } = parseEvent(line) ?? {};
    if (diagnostic?.severity === "error") errors.push(diagnostic);
    else if (diagnostic && diagnostic.summary !== "Applied changes may be incomplete")
      warn(host, "terraform-warning", redact(describe(diagnostic)));
    const address = hook?.resource?.addr ?? "";
    const left = remaining.get(address);
    if (left === undefined) return;
    const [doing, done] = VERBS[hook?.action ?? ""] ?? ["applying", "applied"];
    if (type === "apply_start") report(host, address, "working", doing);
    else if (type === "apply_errored") report(host, address, "failed", "failed");
    else if (type === "apply_complete") {
      remaining.set(address, left - 1);
      if (hook?.action === "create") onCreated(address);
      report(host, address, left > 1 ? "working" : "done", done);
    }
  };

  try {
    await terraform.run(["apply"], ["-input=false", "-no-color", "-json", ...args, file], {
      onLine,
      errors: () => errors.map((error) => `Error: ${describe(error)}`).join("\n\n"),
      item: plan.changes[0]?.address,
      onRetry: () => errors.splice(0),
    });
    return "complete";
  } catch (error) {
    if (error instanceof ShipError && /Saved plan is stale/.test(error.detail ?? "")) return "stale";
    const onlyDropped = errors.length > 0 && errors.every(({ detail = "" }) => DROPPED_BLOCK.test(detail));
    if (mayDropBlocks && onlyDropped && codeOf(error) === TERRAFORM_FAILED) return "incomplete";
    throw error;
  }
}

function parseEvent(line: string): ApplyEvent | undefined {
  try {
    return eventSchema.parse(JSON.parse(line), { jitless: true });
  } catch {
    return undefined;
  }
}

function describe({ summary, detail, address, range }: Diagnostic): string {
  const place = [address, range && `${range.filename}:${range.start.line}`].filter(Boolean).join(" at ");
  return [summary, place && `with ${place}`, detail].filter(Boolean).join("\n");
}
