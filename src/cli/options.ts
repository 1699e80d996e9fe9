import { type Command, InvalidArgumentError, Option } from "commander";
import { type IgnoredRule, RULE_IDS, ShipError } from "../index.ts";
import { suggest } from "../system/text.ts";
import { shellOf } from "./run-command.ts";

export function onlyOption(description: string): Option {
  return new Option("--only <packages>", description).argParser((value: string, earlier: string[] = []) => {
    const names = value.split(",").flatMap((name) => name.trim() || []);
    if (names.length === 0) throw new InvalidArgumentError("Name at least one package.");
    return [...earlier, ...names];
  });
}

export function withRuleOptions(command: Command): Command {
  return command.option("--strict", "treat warnings as errors").addOption(ignoreOption());
}

export function ignoreOption(): Option {
  const description = "leave out a rule's findings, or those at an address; repeatable";
  return new Option("--ignore <rule[:address]>", description).argParser(parseIgnore);
}

export function allowOldCodeOption(): Option {
  return new Option("--allow-old-code", "let code come back that was rolled back, or that a later commit replaced");
}

/** What follows `--`, and the operands before it. */
export function splitOperands(command: Command, max: number): { operands: string[]; planArguments: string[] } {
  const { args } = command;
  const typed = shellOf(command).args;
  const dashes = typed.indexOf("--");
  const planArguments = dashes === -1 ? [] : typed.slice(dashes + 1);
  const operands = args.slice(0, args.length - planArguments.length);
  if (operands.length <= max) return { operands, planArguments };
  throw new ShipError({ code: "usage", message: "too many arguments", fix: "put Terraform's arguments after --" });
}

function parseIgnore(value: string, earlier: IgnoredRule[] = []): IgnoredRule[] {
  const [, name = "", address] = /^([^:]*)(?::(.+))?$/s.exec(value) ?? [];
  const rule = RULE_IDS.find((id) => id === name);
  if (rule === undefined) throw new InvalidArgumentError(`Write a rule, or rule:address; ${suggest(name, RULE_IDS)}`);
  return [...earlier, { rule, address }];
}

export function anyRepositoryOption(): Option {
  return new Option("--any-repository", "go on although another repository has used the store's prefix");
}

export function functionOption(): Option {
  return new Option("--function <name>", "where several functions use the package: one's name, address or ARN");
}

export function withLambdaAccess(command: Command): Command {
  return command
    .option("--profile <name>", "the AWS profile for Lambda's API (default: the store's, then the environment's)")
    .option("--role-arn <arn>", "a role to assume for Lambda's API");
}

export function parseCount(value: string): number {
  if (/^\d+$/.test(value)) return Number(value);
  throw new InvalidArgumentError("Give a whole number.");
}

/** In milliseconds. */
export function parseDuration(value: string): number {
  return parseAmount(value, { s: 1e3, m: 60e3, h: 3_600e3, d: 86_400e3, w: 604_800e3 });
}

/** In bytes. */
export function parseSize(value: string): number {
  return parseAmount(value, { kB: 1e3, MB: 1e6, GB: 1e9 });
}

function parseAmount(value: string, units: Readonly<Record<string, number>>): number {
  if (value === "0") return 0;
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([A-Za-z]+)$/.exec(value) ?? [];
  if (Object.hasOwn(units, unit)) return Number(amount) * (units[unit] as number);
  throw new InvalidArgumentError(`Give a number and one of the units ${Object.keys(units).join(", ")}.`);
}
