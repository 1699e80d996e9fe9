import { type Command, InvalidArgumentError, Option } from "commander";
import type { BuildOptions, Shard, TfvarsResult } from "../../index.ts";
import { formatTfvarsResult } from "../format/packages.ts";
import { allowOldCodeOption, onlyOption } from "../options.ts";
import { runCommand, stackOf } from "../run-command.ts";
import { presentStacks } from "../stacks.ts";

export function addBuild(program: Command): void {
  program
    .command("build")
    .description("build and store each package, and write the tfvars file")
    .addOption(onlyOption("build these packages (a,b or a*), and keep the other entries"))
    .option("--check", "write nothing; exit 2 if the tfvars file is stale")
    .addOption(
      new Option("--shard <i/n>", "store share i of n, and write no tfvars").argParser(parseShard).conflicts("check"),
    )
    .option("--refresh", "run builders again, and supersede what they built before")
    .addOption(allowOldCodeOption())
    .option("--strict", "treat warnings as errors")
    .action((flags: BuildOptions, command: Command) =>
      runCommand(command, (ship) =>
        presentStacks<TfvarsResult>(ship.build({ ...flags, stack: stackOf(command) }), (result) => ({
          text: formatTfvarsResult(result),
          differs: result.tfvars === "stale",
        })),
      ),
    );
}

function parseShard(value: string): Shard {
  const [index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(value)?.slice(1).map(Number) ?? [];
  if (index < 1 || index > count) throw new InvalidArgumentError("Write it as 2/3: job 2 of 3, counting from 1.");
  return { index, count };
}
