import { createProgram } from "../../src/cli/program.ts";

/** The name of the command that these arguments call. Throws a usage error, and runs nothing. */
export function parse(args) {
  const program = createProgram();
  for (const command of program.commands) command.action(() => {});
  return program.parse(args, { from: "user" }).args[0];
}
