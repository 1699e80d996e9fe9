import type { Command } from "commander";
import type { AllowOptions } from "../../index.ts";
import { runCommand } from "../run-command.ts";

export function addAllow(program: Command): void {
  program
    .command("allow")
    .description("put on record that these packages' present code may be deployed, although old-code stops it")
    .argument("<packages...>", "their names, in which * is a wildcard")
    .option("--release <id>", "their code in this release (default: what the sources build)")
    .action((names: string[], flags: Omit<AllowOptions, "names">, command: Command) =>
      runCommand(command, async (ship) => {
        const json = await ship.allow({ ...flags, names });
        const lines = Object.entries(json.packages).map(([name, { digest }]) => `  ${name}   ${digest.slice(0, 12)}`);
        return { json, text: [...lines, "", "This code may be deployed. No pipeline needs a flag for it."].join("\n") };
      }),
    );
}
