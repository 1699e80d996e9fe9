import { shellWord } from "../../system/text.ts";

/** One of our commands, for a stack, as a fix suggests it. */
export function commandLine(command: string, { stack }: { stack: string | null }): string {
  return `lambda-ship ${command}${stack === null ? "" : ` --stack ${shellWord(stack)}`}`;
}
