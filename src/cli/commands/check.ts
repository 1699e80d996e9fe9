import { type Command, Option } from "commander";
import type { CheckOptions, Engine } from "../../index.ts";
import { formatCheck } from "../format/findings.ts";
import { allowOldCodeOption, splitOperands, withRuleOptions } from "../options.ts";
import { type Output, runCommand, shellOf } from "../run-command.ts";

interface Flags extends CheckOptions {
  guard?: boolean;
}

export function addCheck(program: Command): void {
  withRuleOptions(program.command("check"))
    .addOption(allowOldCodeOption())
    .description("find the traps in a Terraform plan; exit 2 on an error-level finding")
    .usage("[options] [plan] [-- plan arguments]")
    .argument("[plan...]", "a saved plan or its JSON (default: make a plan)")
    .option("--out <file>", "save the plan to apply next: the whole one, or a first stage if one is needed")
    .option("--terraform <dir>", "the root module (default: the config's, else this folder)")
    .addOption(
      new Option("--guard", "act as an external data source that fails a plan after a forgotten build").conflicts([
        "terraform",
        "out",
        "strict",
        "ignore",
      ]),
    )
    .action((_operands: string[], flags: Flags, command: Command) =>
      runCommand(command, (ship) => (flags.guard ? runGuard(ship, command) : runCheck(ship, command, flags))),
    );
}

async function runCheck(ship: Engine, command: Command, flags: Flags): Promise<Output> {
  const { operands, planArguments } = splitOperands(command, 1);
  const json = await ship.check({ ...flags, plan: operands[0], planArguments });
  return { json, text: formatCheck(json), differs: json.details.blocking.length > 0 };
}

async function runGuard(ship: Engine, command: Command): Promise<Output> {
  const json = await ship.guard({ query: String(await shellOf(command).readInput()) });
  // The data source wants a JSON object.
  return { json, text: JSON.stringify(json) };
}
