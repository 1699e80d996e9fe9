import { buffer } from "node:stream/consumers";
import { type Command, InvalidArgumentError } from "commander";
import type { InvokeOptions } from "../../index.ts";
import { examples, parseDuration } from "../options.ts";
import { runCommand } from "../run-command.ts";
import { paintError, printableLines } from "../terminal.ts";

interface Flags extends Pick<InvokeOptions, "local" | "env"> {
  event?: string;
  timeout?: number;
}

export function addInvoke(program: Command): void {
  program
    .command("invoke")
    .description("call a package's handler; exit 2 if it fails")
    .argument("<name>", "the package")
    .option("--local", "run the built zip on this machine")
    .option("--event <file>", "the event, as JSON; - reads stdin (default: {})")
    .option("--env <name=value>", "with --local, a variable to set over testEnv; repeatable", parseVariable)
    .option("--timeout <duration>", "with --local, how long it may take (default: 30s)", parseDuration)
    .addHelpText(
      "after",
      examples(
        "lambda-ship invoke api --local --event event.json",
        "echo '{}' | lambda-ship invoke api --local --event -",
      ),
    )
    .action((name: string, { event, timeout, ...flags }: Flags, command: Command) =>
      runCommand(command, async (ship) => {
        const given = event === "-" ? { event: await buffer(process.stdin) } : { eventFile: event };
        const json = await ship.invoke({ ...flags, ...given, name, timeoutMs: timeout });
        const { status, payload, log, initMs, durationMs } = json;
        const times = initMs === null ? [] : [paintError.dim(`Loaded in ${initMs} ms, and ran for ${durationMs} ms.`)];
        const stderr = [...(log ? [printableLines(log.trimEnd())] : []), ...times];
        const text = process.stdout.isTTY ? printableLines(payload) : payload;
        return { json, text, log: stderr.join("\n"), differs: status === "failed" };
      }),
    );
}

function parseVariable(value: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, text = ""] = /^([A-Za-z_]\w*)=(.*)$/s.exec(value) ?? [];
  if (name === undefined) throw new InvalidArgumentError("Write it as NAME=value.");
  return { ...earlier, [name]: text };
}
