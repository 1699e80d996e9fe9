import { type Command, InvalidArgumentError, Option } from "commander";
import type { RuleOptions } from "../../check/review.ts";
import { ShipError } from "../../system/errors.ts";
import { suggest } from "../../system/text.ts";
import { type IgnoredRule, RULE_IDS } from "../../workspace/ignored-rules.ts";
import { findWorkspace, loadWorkspace } from "../../workspace/load.ts";
import { examples } from "../options.ts";
import { type CommandContext, EXIT, type Output, runCommand } from "../run-command.ts";

interface Flags extends RuleOptions {
  terraform?: string;
  guard?: boolean;
}

export function addCheck(program: Command): void {
  withRuleOptions(program.command("check"))
    .addOption(allowOldCodeOption())
    .description("find the traps in a Terraform plan; exit 2 on an error-level finding")
    .usage("[options] [plan] [-- plan arguments]")
    .argument("[plan...]", "a saved plan or its JSON (default: make a plan)")
    .option("--terraform <dir>", "the root module (default: the config's, else this folder)")
    .addOption(
      new Option("--guard", "act as an external data source that fails a plan after a forgotten build").conflicts([
        "terraform",
        "strict",
        "ignore",
      ]),
    )
    .addHelpText(
      "after",
      examples(
        "terraform plan -out=tfplan && lambda-ship check tfplan",
        "lambda-ship check --ignore local-package:module.legacy -- -var env=dev",
      ),
    )
    .action((_operands: string[], flags: Flags, command: Command) =>
      runCommand(command, (context) => (flags.guard ? runGuard(context) : runCheck(command, flags, context))),
    );
}

export function withRuleOptions(command: Command): Command {
  return command
    .option("--strict", "treat warnings as errors")
    .option(
      "--ignore <rule[:address]>",
      "leave out a rule's findings, or those at an address; repeatable",
      parseIgnore,
    );
}

export function allowOldCodeOption(): Option {
  return new Option("--allow-old-code", "let code come back that was rolled back, or that a later commit replaced");
}

/** What follows `--`, and the operands before it. */
export function splitOperands({ args }: Command, most: number): { operands: string[]; planArguments: string[] } {
  const dashes = process.argv.indexOf("--");
  const planArguments = dashes === -1 ? [] : process.argv.slice(dashes + 1);
  const operands = args.slice(0, args.length - planArguments.length);
  if (operands.length <= most) return { operands, planArguments };
  throw new ShipError({ code: "usage", message: "too many arguments", fix: "put Terraform's arguments after --" });
}

async function runCheck(command: Command, flags: Flags, { host, choice }: CommandContext): Promise<Output> {
  const { operands, planArguments } = splitOperands(command, 1);
  if (operands.length > 0 && planArguments.length > 0) {
    throw new ShipError({
      code: "usage",
      message: "a saved plan takes no arguments for plan",
      fix: "give Terraform's arguments only when a plan is to be made",
    });
  }
  const { check } = await import("../../check/check.ts");
  const { isBlocking } = await import("../../check/review.ts");
  const { findingsJson, formatReview } = await import("../format/findings.ts");
  const workspace = (choice.stack === undefined ? findWorkspace : loadWorkspace)(choice, host);
  const review = await check(workspace, { ...flags, plan: operands[0], planArguments }, host);
  return {
    json: { findings: findingsJson(review.findings), ignored: review.ignored },
    text: formatReview(review),
    exitCode: review.findings.some((finding) => isBlocking(finding, flags)) ? EXIT.differs : EXIT.done,
  };
}

async function runGuard({ host, choice }: CommandContext): Promise<Output> {
  const { guard } = await import("../../check/guard.ts");
  const { text } = await import("node:stream/consumers");
  await guard(loadWorkspace(choice, host), process.stdin.isTTY ? "" : await text(process.stdin), host);
  // The data source wants a JSON object.
  return { json: {}, text: "{}" };
}

function parseIgnore(value: string, earlier: IgnoredRule[] = []): IgnoredRule[] {
  const [, name = "", address] = /^([^:]*)(?::(.+))?$/s.exec(value) ?? [];
  const rule = RULE_IDS.find((id) => id === name);
  if (rule === undefined) throw new InvalidArgumentError(`Write a rule, or rule:address; ${suggest(name, RULE_IDS)}`);
  return [...earlier, { rule, address }];
}
