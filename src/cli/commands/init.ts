import { type Command, InvalidArgumentError } from "commander";
import type { InitOptions } from "../../index.ts";
import { formatInit } from "../format/init.ts";
import { runCommand } from "../run-command.ts";

export function addInit(program: Command): void {
  program
    .command("init")
    .description("write the config, and move each function to a package; exit 2 if some remain")
    .option(
      "--terraform <dir>",
      "a root module to take (default: all that reach a function); repeat it for several",
      addItem,
    )
    .option(
      "--function <name>",
      "without Terraform: a function's name or ARN, whose code deploy is to set; repeatable",
      addItem,
    )
    .option("--write", "also edit the Terraform files; without it, show the diff")
    .option("--bucket <name>", "keep artifacts in this S3 bucket", parseBucket)
    .option("--create-bucket", "create the bucket: versioned, encrypted and private")
    .action((flags: InitOptions, command: Command) =>
      runCommand(command, async (ship) => {
        const json = await ship.init(flags);
        return { json, text: formatInit(json), differs: json.remaining.length > 0 };
      }),
    );
}

function addItem(item: string, earlier: string[] = []): string[] {
  return [...earlier, item];
}

function parseBucket(name: string): string {
  if (/^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/.test(name)) return name;
  throw new InvalidArgumentError(
    "Give the name alone, without s3://: 3 to 63 lower-case letters, digits, dots and hyphens.",
  );
}
