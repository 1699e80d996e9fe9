import { setFlagsFromString } from "node:v8";
import { CommanderError } from "commander";
import { codeOf, toShipError } from "../system/errors.ts";
import { createProgram } from "./program.ts";
import { printFailure } from "./run-command.ts";

// File lists live long. Growing the young heap in one step copies them less often.
setFlagsFromString("--semi-space-growth-factor=16");

const program = createProgram();
const ownArguments = process.argv.slice(2, process.argv.includes("--") ? process.argv.indexOf("--") : undefined);
const wantsJson = ownArguments.includes("--json");

for (const stream of [process.stdout, process.stderr]) {
  // `lambda-ship build | head -1` closes the pipe; the build must still finish.
  stream.on("error", (error) => {
    if (codeOf(error) !== "EPIPE") throw error;
  });
}

process.once("uncaughtException", (error) => {
  printFailure(toShipError(error), wantsJson);
  process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) throw error;
  if (error.code === "commander.help") process.exitCode = error.exitCode;
  else if (error.exitCode !== 0) {
    const command = program.commands.find((candidate) => ownArguments.includes(candidate.name()));
    const message = error.message.replace(/^error: /, "").replace("\n", " ");
    printFailure(
      { code: "usage", message, fix: `see lambda-ship ${command ? `${command.name()} ` : ""}--help` },
      wantsJson,
    );
  }
}

// Exit as soon as the output is out, rather than wait for idle sockets and threads to wind down.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
process.exit();
