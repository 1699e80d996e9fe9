// Reads the simplest shell scripts: commands in a row. Whatever is more than that stays a script, and is run as it is.

import { resolve } from "node:path";
import type { Script } from "../read/generators.ts";

/** Stands for a part of a command that only Terraform knows. */
export const UNKNOWN_PART = "\0";

export interface Step {
  /** The program and its arguments, without quotes. */
  words: string[];
  /** The `NAME=value` words before the program. */
  variables: string[];
  folder: string;
}

const TOKEN = /#.*|&&|[;\n]|(?:"[^"]*"|'[^']*'|[^\s"';&]|&(?!&))+/g;

/** Each `cd` is followed, and left out. */
export function stepsOf({ text, folder: start }: Script): Step[] {
  const rows: string[][] = [[]];
  for (const token of withoutSymbols(text)
    .replace(/\\\r?\n/g, " ")
    .match(TOKEN) ?? []) {
    if (/^(&&|;|\n)$/.test(token)) rows.push([]);
    else if (!token.startsWith("#")) rows.at(-1)?.push(token.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
  }
  let folder = start;
  return rows.flatMap((row) => {
    const program = row.findIndex((word) => !/^(\w+=|env$|export$)/.test(word));
    const [variables, words] = program === -1 ? [row, []] : [row.slice(0, program), row.slice(program)];
    if (words[0] !== "cd" || words.length !== 2 || !isLiteral(words[1] ?? "")) {
      return row.length > 0 ? { words, variables, folder } : [];
    }
    folder = resolve(folder, words[1] ?? "");
    return [];
  });
}

/** Whether the shell would leave a word as it is, wildcards aside. */
export function isLiteral(word: string): boolean {
  return !/[$`|&<>(){}~\\\0]/.test(word);
}

function withoutSymbols(text: string): string {
  const shorter = text.replace(/<(?![\s<])[^<>]*>/g, UNKNOWN_PART);
  return shorter === text ? text : withoutSymbols(shorter);
}

/** Sorts arguments into options and operands. `takesValue` matches the options that are followed by a value. */
export function readOptions(
  args: readonly string[],
  takesValue: RegExp,
): { options: [string, string][]; operands: string[] } {
  const options: [string, string][] = [];
  const operands: string[] = [];
  for (let index = 0; index < args.length; index++) {
    const word = args[index] as string;
    const [, name, value] = /^(-[^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (name === undefined) operands.push(word);
    else options.push([name, value ?? (takesValue.test(name) ? (args[++index] ?? "") : "")]);
  }
  return { options, operands };
}

export function optionValue(options: readonly [string, string][], name: RegExp): string | undefined {
  return options.findLast(([given]) => name.test(given))?.[1];
}
