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
