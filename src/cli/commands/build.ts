import { type Command, InvalidArgumentError, Option } from "commander";
import { checkBuild } from "../../build/is-current.ts";
import { buildShard, type Shard } from "../../build/shard.ts";
import { type BuildOptions, build } from "../../build/build.ts";
import { loadWorkspace } from "../../workspace/load.ts";
import { formatOutcome, outcomeJson } from "../format/packages.ts";
import { examples, onlyOption } from "../options.ts";
import { EXIT, runCommand } from "../run-command.ts";

interface Flags extends BuildOptions {
  check?: boolean;
  shard?: Shard;
}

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
    .option("--strict", "treat warnings as errors")
    .addHelpText(
      "after",
      examples("lambda-ship build && terraform apply", "lambda-ship build --only api,worker --stack prod"),
    )
    .action((flags: Flags, command: Command) =>
      runCommand(command, async ({ host, choice }) => {
        const workspace = loadWorkspace(choice, host);
        const outcome = flags.shard
          ? await buildShard(workspace, flags, flags.shard, host)
          : await (flags.check ? checkBuild : build)(workspace, flags, host);
        const exitCode = outcome.tfvars === "stale" ? EXIT.differs : EXIT.done;
        return { json: outcomeJson(outcome, workspace), text: formatOutcome(outcome, workspace), exitCode };
      }),
    );
}

function parseShard(value: string): Shard {
  const [index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(value)?.slice(1).map(Number) ?? [];
  if (index < 1 || index > count) throw new InvalidArgumentError("Write it as 2/3: job 2 of 3, counting from 1.");
  return { index, count };
}
