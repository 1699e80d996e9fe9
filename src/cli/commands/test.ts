import type { Command } from "commander";
import { formatTests } from "../format/tests.ts";
import { parseDuration } from "../options.ts";
import { runCommand } from "../run-command.ts";

export function addTest(program: Command): void {
  program
    .command("test")
    .description("load each handler from its zip, without calling it; exit 2 if one fails")
    .argument("[names...]", "the packages; * is a wildcard (default: all)")
    .option("--timeout <duration>", "how long a handler may take to load (default: 30s)", parseDuration)
    .action((names: string[], { timeout }: { timeout?: number }, command: Command) =>
      runCommand(command, async (ship) => {
        const json = await ship.test({ only: names.length > 0 ? names : undefined, timeoutMs: timeout });
        const differs = Object.values(json.packages).some(({ status }) => status === "failed");
        return { json, text: formatTests(json), differs };
      }),
    );
}
