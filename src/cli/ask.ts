import { createInterface } from "node:readline/promises";
import type { Candidate } from "../index.ts";
import { printable, printProgress } from "./terminal.ts";

const CANDIDATES_OFFERED = 9;

export async function askAtTerminal(question: string): Promise<boolean> {
  return /^y(es)?$/i.test(await readAnswer(`${printable(question)} [y/N] `));
}

export async function chooseAtTerminal(reason: string, candidates: readonly Candidate[]): Promise<string | undefined> {
  const offered = candidates.slice(0, CANDIDATES_OFFERED);
  const lines = offered.map(({ description }, index) => `  ${index + 1}  ${description}`);
  printProgress([`${reason.charAt(0).toUpperCase()}${reason.slice(1)}.`, ...lines].map(printable).join("\n"));
  for (;;) {
    const answer = await readAnswer("Go back to which? [its number; Enter for none] ");
    const chosen = offered.find(({ id }, index) => answer === String(index + 1) || answer === id);
    if (chosen || answer === "") return chosen?.id;
  }
}

async function readAnswer(question: string): Promise<string> {
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close the prompt, and mean no.
  const closed = new Promise<string>((resolve) => prompt.once("close", () => resolve("")));
  const answer = await Promise.race([prompt.question(question).catch(() => ""), closed]);
  prompt.close();
  return answer.trim();
}
