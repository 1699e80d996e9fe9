import type { Command, Option } from "commander";
import { EXAMPLES } from "../../src/cli/examples.ts";
import { createProgram } from "../../src/cli/program.ts";
import { code, link, oneOf, page, prose, table } from "./markdown.ts";

export function commandsPage(): string {
  const program = createProgram();
  return page("Commands", "src/cli/", [
    table(
      ["command", "what it does"],
      program.commands.map((command) => [link(code(command.name()), command.name()), sentence(command.description())]),
    ),
    "## Every command",
    flagsOf(program),
    "Results go to stdout, and progress and warnings to stderr. The exit code is 0 when done, 1 after an [error](codes.md), and 2\n" +
      "for differences or findings. [JSON output](json.md) lists what `--json` prints.",
    ...program.commands.flatMap(section),
  ]);
}

function section(command: Command): string[] {
  const name = command.name();
  const operands = command.registeredArguments.filter(({ description }) => description);
  return [
    `## ${name}`,
    `${code(`lambda-ship ${name} ${command.usage()}`)}\n\n${sentence(command.description())}`,
    ["```sh", ...(EXAMPLES[name] ?? []), "```"].join("\n"),
    table(
      ["argument", "meaning"],
      operands.map((operand) => [code(operand.name()), sentence(operand.description)]),
    ),
    flagsOf(command),
  ];
}

function flagsOf(command: Command): string {
  const shown = command.options.filter(({ hidden }) => !hidden);
  return table(
    ["flag", "meaning"],
    shown.map((option) => [code(option.flags), meaningOf(option, command)]),
  );
}

function meaningOf(option: Option, command: Command): string {
  // Commander keeps `conflictsWith` out of its types.
  const conflicts = (option as Option & { conflictsWith: string[] }).conflictsWith;
  const others = command.options.filter((other) => conflicts.includes(other.attributeName()));
  const preset = option.defaultValueDescription ?? option.defaultValue;
  return [
    sentence(option.description),
    option.mandatory && "Required.",
    option.argChoices && `One of ${oneOf(option.argChoices.map(code))}.`,
    option.required && preset !== undefined && `Default: ${code(String(preset))}.`,
    option.envVar && `Also read from ${code(option.envVar)}.`,
    others.length > 0 && `Not with ${oneOf(others.map(({ long }) => code(long as string)))}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** Help is in lower case, without a full stop. */
function sentence(help: string): string {
  const text = prose(help.replace(/(?<![\w`-])--[a-z][a-z-]*/g, code));
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}
