import { type Command, Option } from "commander";
import { shellWord } from "../../system/text.ts";
import { formatGc } from "../format/gc.ts";
import { anyRepositoryOption, parseCount, parseDuration, parseSize } from "../options.ts";
import { runCommand } from "../run-command.ts";

interface Flags {
  yes?: boolean;
  keep: number;
  olderThan: number;
  grace: number;
  liveCheck: boolean;
  cacheSize: number;
  anyRepository?: boolean;
  images?: boolean;
  versions?: boolean;
}

export function addGc(program: Command): void {
  const typed: string[] = [];
  const measured = (flag: string, description: string, parse: (value: string) => number, preset: string): Option =>
    new Option(flag, description)
      .argParser((value: string) => {
        typed.push(`${flag.split(" ")[0]} ${shellWord(value)}`);
        return parse(value);
      })
      .default(parse(preset), preset);
  program
    .command("gc")
    .description("report the artifacts that nothing refers to; mark them, and later delete them, with --yes")
    .option("--yes", "mark what is unreferenced, and delete what an earlier run marked")
    .addOption(measured("--keep <n>", "keep each stack's last n releases and deployments", parseCount, "10"))
    .addOption(measured("--older-than <duration>", "keep everything younger than this", parseDuration, "30d"))
    .addOption(
      measured("--grace <duration>", "how long an artifact stays marked before it is deleted", parseDuration, "24h"),
    )
    .addOption(measured("--cache-size <size>", "the most that the local cache may hold", parseSize, "2GB"))
    .option("--versions", "also collect the published versions of the stack's functions")
    .option("--images", "also collect the images that only this store has used")
    .option("--no-live-check", "do not ask Lambda which code is in use")
    .addOption(anyRepositoryOption())
    .action((flags: Flags, command: Command) =>
      runCommand(command, async (ship) => {
        const { yes = false, olderThan: olderThanMs, grace: graceMs, cacheSize: cacheBytes } = flags;
        const json = await ship.gc({ ...flags, yes, olderThanMs, graceMs, cacheBytes });
        const switches = [
          flags.versions && "--versions",
          flags.images && "--images",
          !flags.liveCheck && "--no-live-check",
          flags.anyRepository && "--any-repository",
        ];
        const next = [json.details.next, ...typed, ...switches.filter(Boolean)].join(" ");
        return { json, text: formatGc(json, next) };
      }),
    );
}
