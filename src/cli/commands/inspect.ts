import type { Command } from "commander";
import { formatInspection } from "../format/inspect.ts";
import { runCommand } from "../run-command.ts";

export function addInspect(program: Command): void {
  program
    .command("inspect")
    .description("show what makes a package large, and why each dependency is there")
    .argument("<name>", "the package")
    .option("--all", "list the smallest parts too")
    .action((name: string, { all = false }: { all?: boolean }, command: Command) =>
      runCommand(command, async (ship) => {
        const json = await ship.inspect({ name });
        return { json, text: formatInspection(json, { all, bars: process.stdout.isTTY }), differs: !json.fits };
      }),
    );
}
