import { createInterface } from "node:readline/promises";
import { printable } from "./terminal.ts";

export async function askAtTerminal(question: string): Promise<boolean> {
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close the prompt, and mean no.
  const closed = new Promise<string>((resolve) => prompt.once("close", () => resolve("")));
  const answer = await Promise.race([prompt.question(`${printable(question)} [y/N] `).catch(() => ""), closed]);
  prompt.close();
  return /^y(es)?$/i.test(answer.trim());
}
