import { showPlainly } from "../../src/cli/plain-progress.ts";
import { runCli } from "../../src/cli/run-cli.ts";
import { baseEnv } from "./environment.ts";

/** Runs a command line from the sources, in this process. Resolves to what a process would have given. */
export async function runInProcess(args, { cwd, env = {}, input = "", signal = undefined }) {
  const seen = { stdout: "", stderr: "" };
  const printTo = (stream) => (text) => {
    seen[stream] += `${text}\n`;
  };
  const shell = {
    args,
    exitCode: 0,
    print: printTo("stdout"),
    printError: printTo("stderr"),
    readInput: async () => Buffer.from(input),
    connect: async () => ({
      cwd,
      env: { ...baseEnv, ...env },
      signal,
      onEvent: (event) => showPlainly(event, printTo("stderr")),
    }),
  };
  await runCli(shell);
  return { code: shell.exitCode, signal: null, ...seen };
}
