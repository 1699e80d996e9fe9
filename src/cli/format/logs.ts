import { type LogEvent, type LogLine, parseLogLine } from "../../index.ts";
import { paint, printable, printableLines } from "../terminal.ts";

type Report = Extract<LogLine, { kind: "report" }>;

/** In this machine's time zone. */
export function formatClock(time: Date): string {
  return time.toTimeString().slice(0, 8);
}

/** Undefined for a line that says nothing of its own, such as START. `label` names the function. */
export function formatLogEvent({ time, message }: LogEvent, label = ""): string | undefined {
  const line = parseLogLine(message);
  if (line.kind === "routine") return undefined;
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  const when = `${isToday ? "" : `${date.toDateString().slice(4, 10)} `}${formatClock(date)}`;
  const start = paint.dim(`${when}  ${label && `${printable(label)}  `}`);
  if (line.kind === "report") return start + (line.failure ? paint.red : paint.dim)(printable(describeReport(line)));

  const { level = "", text, fields } = line;
  const isTrace = ([name, value]: [string, unknown]): boolean =>
    /^stack_?(trace)?$/i.test(name) && [value].flat().every((part) => typeof part === "string");
  const entries = Object.entries(fields);
  const pairs = entries.filter((entry) => !isTrace(entry)).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  const trace = entries.filter(isTrace).flatMap(([, value]) => [value].flat().map((part) => String(part).trimEnd()));
  const [first, ...rest] = printableLines([text, ...trace].join("\n")).split("\n");
  const color = /^(ERROR|FATAL|CRITICAL)$/.test(level)
    ? paint.red
    : level.startsWith("WARN")
      ? paint.yellow
      : paint.dim;
  const head = [level && color(printable(level)), first, pairs.length > 0 && paint.dim(printable(pairs.join(" ")))];
  // The bar keeps a message's later lines from passing for events, or for commands to a CI runner.
  return [start + head.filter(Boolean).join(" "), ...rest.map((more) => `${paint.dim("        | ")}${more}`)].join(
    "\n",
  );
}

/** "ran for 12.3 ms, in 71 of 128 MB, after a cold start of 180 ms" */
export function describeReport({
  durationMs,
  initMs,
  usedMb,
  memoryMb,
  failure,
}: Omit<Report, "kind" | "requestId">): string {
  const parts = [
    failure !== undefined && `failed (${failure})`,
    durationMs !== undefined && `ran for ${durationMs} ms`,
    usedMb !== undefined && `in ${usedMb} of ${memoryMb} MB`,
    initMs !== undefined && `after a cold start of ${initMs} ms`,
  ];
  return parts.filter(Boolean).join(", ");
}
