// Reads the manual's pages, and runs their examples.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { checkout } from "./environment.ts";

const FENCED = /^```(\w*)\n(.*?)^```$/gms;

export function readPage(path) {
  return readFileSync(join(checkout, path), "utf8");
}

/** The text of each fenced block in one of these languages. */
export function blocksOf(text, ...languages) {
  return [...text.matchAll(FENCED)].filter(([, language]) => languages.includes(language)).map(([, , block]) => block);
}

export function withoutBlocks(text) {
  return text.replace(FENCED, "");
}

/** The arguments of each call of lambda-ship in a shell script. */
export function callsIn(script) {
  const calls = script.replace(/(^|\s)#.*/g, "").matchAll(/(?:^|[&|($] *|run: )lambda-ship ([^&|>)\n]*)/gm);
  return [...calls].map(([, words]) => words.match(/\S+/g).map((word) => word.replace(/["']/g, "")));
}

/** What a page shows before its first section: its YAML, its shell script, and the calls of lambda-ship in both. */
export function firstExample(path) {
  const [opening] = readPage(path).split(/^## /m);
  const [yaml, script] = ["yaml", "sh"].map((language) => blocksOf(opening, language).join(""));
  return { yaml, script, calls: callsIn(yaml + script) };
}

/** Runs each call, which must succeed, and answers yes to its question. Resolves to what each printed on stdout. */
export async function follow(project, calls) {
  const printed = [];
  for (const args of calls) {
    const asks = ["up", "deploy"].includes(args[0]) || args.includes("--apply");
    const { code, stdout, stderr } = await project.ship(asks ? [...args, "--yes"] : args);
    expect(code, `lambda-ship ${args.join(" ")}\n${stderr}${stdout}`).toBe(0);
    printed.push(stdout);
  }
  return printed;
}
