import type { Command } from "commander";
import type { DevOptions, LogEvent } from "../../index.ts";
import { printProblems } from "../failure.ts";
import { formatDevResult, formatUpdate } from "../format/dev.ts";
import { formatLogEvent } from "../format/logs.ts";
import { withLambdaAccess } from "../options.ts";
import { runCommand, shellOf, wantsJson } from "../run-command.ts";

interface Flags extends Pick<DevOptions, "once" | "profile" | "roleArn"> {
  logs: boolean;
}

export function addDev(program: Command): void {
  withLambdaAccess(program.command("dev"))
    .description("update the functions' code after each edit, and follow their logs")
    .argument("[names...]", "the packages; * is a wildcard (default: all)")
    .option("--once", "update and exit; exit 2 if something needs up")
    .option("--no-logs", "do not follow the logs")
    .action((names: string[], { logs, ...flags }: Flags, command: Command) =>
      runCommand(command, async (ship) => {
        const shell = shellOf(command);
        const isJson = wantsJson(command);
        const print = (document: object, text: string | undefined): void => {
          if (isJson && !flags.once) shell.print(JSON.stringify(document));
          else if (!isJson && text !== undefined) shell.print(text);
        };
        const onLog = (log: LogEvent): void => print({ log }, formatLogEvent(log, log.function));
        const json = await ship.dev({
          ...flags,
          only: names.length > 0 ? names : undefined,
          onUpdate: (update) => print({ update }, formatUpdate(update)),
          onFailure: (error) => {
            const { code, message, fix, detail } = error;
            print({ error: { code, message, fix, detail } }, undefined);
            printProblems(error, shell);
          },
          onLog: logs ? onLog : undefined,
        });
        const differs = json.functions.some(({ status }) => status === "needs-up");
        return { json, text: formatDevResult(json), differs };
      }),
    );
}
