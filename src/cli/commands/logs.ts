import type { Command } from "commander";
import type { LogEvent, LogsOptions, LogsResult } from "../../index.ts";
import { formatTime } from "../../system/text.ts";
import { formatLogEvent } from "../format/logs.ts";
import { functionOption, parseDuration, withLambdaAccess } from "../options.ts";
import { runCommand, shellOf, wantsJson } from "../run-command.ts";
import { printable } from "../terminal.ts";

interface Flags extends Pick<LogsOptions, "follow" | "function" | "profile" | "roleArn"> {
  since?: number;
}

export function addLogs(program: Command): void {
  withLambdaAccess(program.command("logs"))
    .description("show the log of a package's function")
    .argument("<name>", "the package")
    .option("--since <duration>", "how far back to start (default: 10m)", parseDuration)
    .option("-f, --follow", "go on showing new events, until Ctrl-C")
    .addOption(functionOption())
    .action((name: string, { since, ...flags }: Flags, command: Command) =>
      runCommand(command, async (ship) => {
        const onLog = (event: LogEvent): void => {
          const text = wantsJson(command) ? JSON.stringify(event) : formatLogEvent(event);
          if (text !== undefined) shellOf(command).print(text);
        };
        const json = await ship.logs({ ...flags, name, sinceMs: since, onLog: flags.follow ? onLog : undefined });
        const lines = json.events.flatMap((event) => formatLogEvent(event) ?? []);
        return { json, text: lines.join("\n") || printable(explainSilence(json)) };
      }),
    );
}

function explainSilence({ function: name, hasLogGroup, logGroup, since }: LogsResult): string {
  return hasLogGroup
    ? `${name} has logged nothing since ${formatTime(since)} UTC. To look further back, use --since.`
    : `${name} has never run, or its role may not write logs: there is no log group ${logGroup}.`;
}
