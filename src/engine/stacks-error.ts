import { type Problem, ShipError } from "../system/errors.ts";
import { quote } from "../system/text.ts";

/** Some of several stacks have failed. Reads as the first one's failure, for those who expect one error. */
export class StacksError<Result = object> extends ShipError {
  /** Of every stack: its usual document, or its error. */
  readonly stacks: Readonly<Record<string, Result | { error: ShipError }>>;

  constructor(
    stack: string,
    { code, message, fix, detail, cause }: Problem & ErrorOptions,
    stacks: StacksError<Result>["stacks"],
  ) {
    super({ code, message: `stack ${quote(stack)}: ${message}`, fix, detail, cause });
    this.stacks = stacks;
  }
}
