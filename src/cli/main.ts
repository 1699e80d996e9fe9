import { CommanderError } from "commander";
import { ShipError } from "../index.ts";
import { printFailure } from "./failure.ts";
import { createProgram } from "./program.ts";

const program = createProgram();
const ownArguments = process.argv.slice(2, process.argv.includes("--") ? process.argv.indexOf("--") : undefined);
const wantsJson = ownArguments.includes("--json");

for (const stream of [process.stdout, process.stderr]) {
  // `| head -1` closes the pipe, and a terminal can go away. A build, or Terraform, must still finish.
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE" && error.code !== "EIO") throw error;
  });
}

process.once("uncaughtException", (error) => {
  printFailure(error, wantsJson);
  process.exit();
});

function reportUsageError(error: unknown): void {
  if (!(error instanceof CommanderError)) throw error;
  if (error.code === "commander.help") process.exitCode = error.exitCode;
  else if (error.exitCode !== 0) {
    const command = program.commands.find((candidate) => ownArguments.includes(candidate.name()));
    const message = error.message.replace(/^error: /, "").replace("\n", " ");
    printFailure(
      new ShipError({ code: "usage", message, fix: `see lambda-ship ${command ? `${command.name()} ` : ""}--help` }),
      wantsJson,
    );
  }
}

/** As soon as the output is out, rather than when idle sockets and threads have wound down. */
async function exit(): Promise<void> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
  process.exit();
}

void program.parseAsync().catch(reportUsageError).then(exit);
