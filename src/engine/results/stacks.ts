import type { SeveralStacks } from "../options.ts";

export interface StacksResult<Result> {
  /** The usual document of each, in the order in which they were worked on. */
  stacks: Record<string, Result>;
}

/** `Result` for one stack, and `StacksResult` for a list or a wildcard. */
export type ResultFor<Stack, Result> = Stack extends SeveralStacks ? StacksResult<Result> : Result;
