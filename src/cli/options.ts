import { InvalidArgumentError, Option } from "commander";

export function onlyOption(description: string): Option {
  return new Option("--only <packages>", description).argParser((value: string, earlier: string[] = []) => {
    const names = value.split(",").flatMap((name) => name.trim() || []);
    if (names.length === 0) throw new InvalidArgumentError("Name at least one package.");
    return [...earlier, ...names];
  });
}

/** For `addHelpText("after", …)`. */
export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}
