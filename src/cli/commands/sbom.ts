import type { Command } from "commander";
import type { SbomOptions } from "../../index.ts";
import { runCommand } from "../run-command.ts";
import { printableLines } from "../terminal.ts";

export function addSbom(program: Command): void {
  program
    .command("sbom")
    .description("print what a build or a release holds, as CycloneDX JSON")
    .option("--release <id>", "the release, or the start of its id (default: the one in the tfvars file)")
    .option("--strict", "fail if the document would be incomplete")
    .action((flags: SbomOptions, command: Command) =>
      runCommand(command, async (ship) => {
        const json = await ship.sbom(flags);
        return { json, text: printableLines(JSON.stringify(json, null, 2)) };
      }),
    );
}
