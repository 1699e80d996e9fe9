import type { Command } from "commander";
import type { ShiftOptions } from "../../index.ts";
import { formatShift } from "../format/shift.ts";
import { allowOldCodeOption, withLambdaAccess } from "../options.ts";
import { runCommand } from "../run-command.ts";

export function addShift(program: Command): void {
  withLambdaAccess(program.command("shift"))
    .description("move the traffic aliases to the versions that were applied; exit 2 if they went back")
    .option("--abort", "take an unfinished shift back at once")
    .option("--now", "skip the steps and the gate, on the record")
    .addOption(allowOldCodeOption())
    .action((flags: ShiftOptions, command: Command) =>
      runCommand(command, async (ship) => {
        const json = await ship.shift(flags);
        return { json, text: formatShift(json), differs: json.status !== "live" && json.status !== "applied" };
      }),
    );
}
