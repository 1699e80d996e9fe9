import type { HandlerTest, TestResult } from "../../index.ts";
import { indent, paint, printable, printableLines } from "../terminal.ts";

const COLOURS = { ok: paint.green, skipped: paint.yellow, failed: paint.red };
const STATUSES = ["ok", "skipped", "failed"] as const;
const LOG_LINES_SHOWN = 20;

/** Failures come last, where the eye is. */
export function formatTests({ packages }: TestResult): string {
  const width = Math.max(0, ...Object.keys(packages).map((name) => name.length));
  const groups = STATUSES.map((status) => Object.entries(packages).filter(([, test]) => test.status === status));
  const lines = groups.flat().map(([name, test]) => formatTest(name.padEnd(width), test));
  const counts = groups.flatMap(({ length }, index) => (length > 0 ? `${length} ${STATUSES[index]}` : []));
  return lines.length === 0 ? "There is no function to test." : `${lines.join("\n")}\n\n${counts.join(", ")}.`;
}

function formatTest(name: string, { status, reason, initMs, log }: HandlerTest): string {
  const details = [initMs === null ? [] : `${initMs} ms`.padStart(7), reason ?? []].flat().join("  ");
  const line = `  ${COLOURS[status](status.padEnd(7))}  ${name}  ${printable(details)}`;
  const shown = log?.trimEnd().split("\n").slice(-LOG_LINES_SHOWN).join("\n");
  return shown ? `${line}\n${paint.dim(indent(printableLines(shown), 11))}` : line;
}
