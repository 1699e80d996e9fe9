import { Command, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { addAllow } from "./commands/allow.ts";
import { addBuild } from "./commands/build.ts";
import { addCheck } from "./commands/check.ts";
import { addDeploy } from "./commands/deploy.ts";
import { addDev } from "./commands/dev.ts";
import { addGc } from "./commands/gc.ts";
import { addInit } from "./commands/init.ts";
import { addInspect } from "./commands/inspect.ts";
import { addInvoke } from "./commands/invoke.ts";
import { addLogs } from "./commands/logs.ts";
import { addPreview } from "./commands/preview.ts";
import { addHistory, addPromote, addPull, addRollback } from "./commands/releases.ts";
import { addSbom } from "./commands/sbom.ts";
import { addShift } from "./commands/shift.ts";
import { addStatus } from "./commands/status.ts";
import { addTest } from "./commands/test.ts";
import { addUp } from "./commands/up.ts";
import { addVerify } from "./commands/verify.ts";
import { addExamples } from "./examples.ts";
import { collectStacks } from "./stacks.ts";

const COMMANDS = new Map([
  ["init", addInit],
  ["build", addBuild],
  ["preview", addPreview],
  ["inspect", addInspect],
  ["sbom", addSbom],
  ["test", addTest],
  ["dev", addDev],
  ["invoke", addInvoke],
  ["logs", addLogs],
  ["check", addCheck],
  ["up", addUp],
  ["deploy", addDeploy],
  ["shift", addShift],
  ["verify", addVerify],
  ["status", addStatus],
  ["history", addHistory],
  ["pull", addPull],
  ["rollback", addRollback],
  ["allow", addAllow],
  ["promote", addPromote],
  ["gc", addGc],
]);

/** With only the command that `first` names, if it names one: setting up the others would delay every run. */
export function createProgram(first = ""): Command {
  const program = new Command("lambda-ship")
    .description(manifest.description)
    .version(manifest.version)
    .option("--config <file>", "the config file (default: the nearest lambda-ship.yaml)")
    .addOption(
      new Option("--stack <name>", "the stack to work on; build, preview, verify and status take several, or '*'")
        .env("LAMBDA_SHIP_STACK")
        .argParser(collectStacks),
    )
    .option("--json", "print one JSON document on stdout")
    .addHelpText("after", "\nExit codes: 0 done, 1 error, 2 differences or findings.")
    .configureHelp({ showGlobalOptions: true })
    // Usage errors are printed like every other error.
    .configureOutput({ outputError: () => {} })
    .exitOverride();
  for (const [name, add] of COMMANDS) if (name === first || !COMMANDS.has(first)) add(program);
  addExamples(program);
  return program;
}
