import { type Command, InvalidArgumentError } from "commander";
import { type InvokeOptions, type InvokeResult, parseLogLine } from "../../index.ts";
import { describeReport } from "../format/logs.ts";
import { functionOption, parseDuration, withLambdaAccess } from "../options.ts";
import { runCommand, shellOf } from "../run-command.ts";
import { paintError, printableLines } from "../terminal.ts";

interface Flags extends Pick<InvokeOptions, "local" | "env" | "function" | "qualifier" | "profile" | "roleArn"> {
  event?: string;
  timeout?: number;
}

export function addInvoke(program: Command): void {
  withLambdaAccess(program.command("invoke"))
    .description("call a package's deployed function, or its zip on this machine; exit 2 if it fails")
    .argument("<name>", "the package")
    .option("--local", "run the built zip on this machine")
    .option("--event <file>", "the event, as JSON; - reads stdin (default: {})")
    .option("--qualifier <version>", "a version or an alias (default: $LATEST)")
    .addOption(functionOption())
    .option("--tenant-id <id>", "for a function with tenant isolation (default: lambda-ship)")
    .option("--env <name=value>", "with --local, a variable to set over testEnv; repeatable", parseVariable)
    .option("--timeout <duration>", "with --local, how long it may take (default: 30s)", parseDuration)
    .action((name: string, { event, timeout, ...flags }: Flags, command: Command) =>
      runCommand(command, async (ship) => {
        const given = event === "-" ? { event: await shellOf(command).readInput() } : { eventFile: event };
        const json = await ship.invoke({ ...flags, ...given, name, timeoutMs: timeout });
        const { status, payload } = json;
        const stderr = flags.local ? describeLocalRun(json) : describeRemoteRun(json);
        const text = process.stdout.isTTY ? printableLines(payload) : payload;
        return { json, text, log: stderr.join("\n"), differs: status === "failed" };
      }),
    );
}

function describeLocalRun({ log, initMs, durationMs }: InvokeResult): string[] {
  const times = initMs === null ? [] : [paintError.dim(`Loaded in ${initMs} ms, and ran for ${durationMs} ms.`)];
  return [...(log ? [printableLines(log.trimEnd())] : []), ...times];
}

function describeRemoteRun({ log, arn = "", version }: InvokeResult): string[] {
  const lines = log
    .split("\n")
    .filter(Boolean)
    .map((text) => ({ text, line: parseLogLine(text) }));
  const report = lines.map(({ line }) => line).findLast((line) => line.kind === "report");
  const summary = `${arn.split(":")[6]}${version ? `:${version}` : ""} ${report ? describeReport(report) : "answered"}.`;
  const messages = lines.flatMap(({ text, line }) => (line.kind === "message" ? text.split("\r") : []));
  return [...messages.map((text) => `| ${printableLines(text)}`), paintError.dim(printableLines(summary))];
}

function parseVariable(value: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, text = ""] = /^([A-Za-z_]\w*)=(.*)$/s.exec(value) ?? [];
  if (name === undefined) throw new InvalidArgumentError("Write it as NAME=value.");
  return { ...earlier, [name]: text };
}
