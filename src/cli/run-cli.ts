import { CommanderError } from "commander";
import { ShipError } from "../index.ts";
import { printFailure } from "./failure.ts";
import { createProgram } from "./program.ts";
import type { Shell } from "./shell.ts";

/** Runs the shell's command line, and sets its exit code. */
export async function runCli(shell: Shell): Promise<void> {
  const program = createProgram(shell.args[0]).setOptionValue("shell", shell);
  for (const command of [program, ...program.commands]) {
    command.configureOutput({
      writeOut: (text) => shell.print(text.trimEnd()),
      writeErr: (text) => shell.printError(text.trimEnd()),
    });
  }
  try {
    await program.parseAsync(shell.args, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.code === "commander.help") shell.exitCode = error.exitCode;
    else if (error.exitCode !== 0) {
      const command = program.commands.find((candidate) => shell.args.includes(candidate.name()));
      const message = error.message.replace(/^error: /, "").replace("\n", " ");
      const fix = `see lambda-ship ${command ? `${command.name()} ` : ""}--help`;
      printFailure(new ShipError({ code: "usage", message, fix }), shell);
    }
  }
}
