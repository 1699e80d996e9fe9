// The forms that a line of a function's log can have, in Lambda's text format and in its JSON format.

/** What Lambda says after each request. */
export interface Report {
  kind: "report";
  requestId: string | undefined;
  durationMs: number | undefined;
  /** Only after a cold start. */
  initMs: number | undefined;
  usedMb: number | undefined;
  memoryMb: number | undefined;
  /** Such as "timeout". Undefined if the request ended normally. */
  failure: string | undefined;
}

export type LogLine =
  | Report
  /** START, END and their kin, which say nothing that the report does not. */
  | { kind: "routine" }
  | { kind: "message"; level: string | undefined; text: string; fields: Record<string, unknown> };

type Json = Record<string, unknown>;

const TIME = String.raw`\d{4}-\d\d-\d\dT[\d:.]+Z`;
const NODE_PREFIX = new RegExp(String.raw`^${TIME}\t\S+\t([A-Z]+)\t`);
const PYTHON_PREFIX = new RegExp(String.raw`^\[([A-Z]+)\]\t${TIME}\t\S*\t`);
const ROUTINE = /^((START|END) RequestId: |(INIT|RESTORE)_START Runtime Version: )/;
const ROUTINE_TYPES = /^platform\.(start|initStart|restoreStart|runtimeDone|initRuntimeDone|initReport)$/;
/** Every line has them, and the event's own time is shown. */
const REPEATED_FIELDS = ["timestamp", "requestId", "AWSRequestId"];

export function parseLogLine(raw: string): LogLine {
  // Python's runtime sends the line breaks within a message as \r.
  const line = raw.trimEnd().replace(/\r\n?/g, "\n");
  if (ROUTINE.test(line)) return { kind: "routine" };
  if (line.startsWith("REPORT RequestId: ")) return parseTextReport(line);
  const prefix = NODE_PREFIX.exec(line) ?? PYTHON_PREFIX.exec(line);
  const text = line.slice(prefix?.[0].length);
  const json = parseObject(text);
  if (json === undefined) return { kind: "message", level: prefix?.[1], text, fields: {} };
  if (prefix === null && typeof json.type === "string" && isObject(json.record)) {
    if (json.type === "platform.report") return parseJsonReport(json.record);
    if (ROUTINE_TYPES.test(json.type) && (json.record.status ?? "success") === "success") return { kind: "routine" };
  }
  return toMessage(json, prefix?.[1]);
}

function toMessage(json: Json, outerLevel: string | undefined): LogLine {
  const fields = Object.fromEntries(Object.entries(json).filter(([name]) => !REPEATED_FIELDS.includes(name)));
  const take = (...names: string[]): string | undefined => {
    const name = names.find((one) => typeof fields[one] === "string");
    if (name === undefined) return undefined;
    const value = fields[name] as string;
    delete fields[name];
    return value;
  };
  const level = take("level", "log_level")?.toUpperCase() ?? outerLevel;
  return { kind: "message", level, text: take("message", "msg", "errorMessage") ?? "", fields };
}

function parseTextReport(line: string): Report {
  const field = (name: string): string | undefined => new RegExp(`(?:^REPORT |\\t)${name}: (\\S+)`).exec(line)?.[1];
  const amount = (name: string): number | undefined => asNumber(Number(field(name)));
  return {
    kind: "report",
    requestId: field("RequestId"),
    durationMs: amount("Duration"),
    initMs: amount("Init Duration") ?? amount("Restore Duration"),
    usedMb: amount("Max Memory Used"),
    memoryMb: amount("Memory Size"),
    failure: field("Error Type") ?? field("Status"),
  };
}

function parseJsonReport({ requestId, metrics, status = "success", errorType }: Json): Report {
  const amounts = isObject(metrics) ? metrics : {};
  return {
    kind: "report",
    requestId: typeof requestId === "string" ? requestId : undefined,
    durationMs: asNumber(amounts.durationMs),
    initMs: asNumber(amounts.initDurationMs ?? amounts.restoreDurationMs),
    usedMb: asNumber(amounts.maxMemoryUsedMB),
    memoryMb: asNumber(amounts.memorySizeMB),
    failure: status === "success" ? undefined : String(errorType ?? status),
  };
}

function parseObject(text: string): Json | undefined {
  // A number with more digits than a double holds would be shown wrong, so such a line stays as it is.
  if (!text.startsWith("{") || /[:,[]\s*-?\d{16}/.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null;
}

function asNumber(value: unknown): number | undefined {
  return Number.isFinite(value) ? (value as number) : undefined;
}
