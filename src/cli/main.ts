import { printFailure } from "./failure.ts";
import { ProcessShell } from "./process-shell.ts";
import { runCli } from "./run-cli.ts";

const shell = new ProcessShell();

for (const stream of [process.stdout, process.stderr]) {
  // `| head -1` closes the pipe, and a terminal can go away. A build, or Terraform, must still finish.
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE" && error.code !== "EIO") throw error;
  });
}

process.once("uncaughtException", (error) => {
  printFailure(error, shell);
  process.exit(shell.exitCode);
});

/** As soon as the output is out, rather than when idle sockets and threads have wound down. */
async function exit(): Promise<void> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
  process.exit(shell.exitCode);
}

void runCli(shell).then(exit);
