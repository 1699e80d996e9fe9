import { type ShipError, StacksError, type StacksResult } from "../index.ts";
import type { Output } from "./run-command.ts";
import { paint } from "./terminal.ts";

export type StackOutcomes<Result> = [string, Result | { error: ShipError }][];

/** For a flag that may be repeated. One name stays a string, which asks for one stack's document. */
export function collectStacks(name: string, earlier: string | string[] = []): string | string[] {
  const names = [...new Set([earlier, name].flat())];
  return names.length === 1 ? name : names;
}

/** Presents the result for one stack, or for several, of which some may have failed. */
export async function presentStacks<Result extends object>(
  call: Promise<Result | StacksResult<Result>>,
  present: (result: Result) => Omit<Output, "json">,
  combine?: (outcomes: StackOutcomes<Result>) => string,
): Promise<Output> {
  const json = await call.catch((error) => {
    if (error instanceof StacksError) return error as StacksError<Result>;
    throw error;
  });
  if (!("stacks" in json)) return { json, ...present(json) };
  const outcomes: StackOutcomes<Result> = Object.entries(json.stacks);
  const parts = outcomes.map(([name, outcome]) => {
    const { text, differs } = "error" in outcome ? { text: paint.red("    failed"), differs: false } : present(outcome);
    return { text: `${paint.bold(`Stack ${name}`)}\n${text}`, differs };
  });
  return {
    json,
    text: combine?.(outcomes) ?? parts.map(({ text }) => text).join("\n\n"),
    differs: parts.some(({ differs }) => differs),
    failure: json instanceof StacksError ? json : undefined,
  };
}
