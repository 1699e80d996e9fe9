import { posix } from "node:path";
import type { Target } from "../../aws/lambda/runtimes.ts";
import { ShipError } from "../../system/errors.ts";
import { listSome, quote } from "../../system/text.ts";
import type { StartContext } from "../examination.ts";
import type { Exports } from "./code/exports.ts";
import { nodeVersionOf } from "./sdk.ts";

/** "main" of "src/app.main", and of "src/app.main.run". */
export function exportNameOf(handler: string): string | undefined {
  return posix.basename(handler).split(".")[1];
}

/** An error if `file` does not export the handler, and a warning if that cannot be known. */
export function requireExport(
  handler: string,
  file: string,
  { names, isComplete }: Exports,
  context: StartContext,
): void {
  const code = "handler-not-exported";
  const name = exportNameOf(handler);
  if (name === undefined || names.includes(name) || context.allows(code)) return;
  if (!isComplete) {
    context.warn(
      code,
      `${quote(file)} computes its exports, so it may lack ${quote(name)}; if it has it, add allow: [${code}]`,
    );
    return;
  }
  throw new ShipError({
    code,
    message: `the handler is ${quote(handler)}, but ${quote(file)} exports ${names.length > 0 ? `only ${listSome(names.map(quote))}` : "nothing"}`,
    fix: `export ${quote(name)}, or correct handler`,
  });
}

export function refusesCallbacks(target: Target): boolean {
  return nodeVersionOf(target) >= 24;
}

/** `parameters` is the `length` of the handler. With a third, Lambda takes it for one that answers through a callback. */
export function refuseCallback(target: Target, parameters: number | undefined, context: StartContext): void {
  const code = "handler-unusable";
  if (!refusesCallbacks(target) || (parameters ?? 0) < 3 || context.allows(code)) return;
  throw new ShipError({
    code,
    message: `the handler ${quote(target.handler ?? "")} takes a callback, which ${target.runtime} refuses`,
    fix: "make it an async function of the event and the context, which returns its result",
  });
}
