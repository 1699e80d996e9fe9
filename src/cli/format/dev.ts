import type { DevResult, DevUpdate } from "../../index.ts";
import { listSome, plural } from "../../system/text.ts";
import { paint, printable } from "../terminal.ts";
import { formatClock } from "./logs.ts";

/** "14:02:11  ~ api  src/api.ts  live in shop-api  0.4 s" */
export function formatUpdate({ package: name, files, functions, durationMs }: DevUpdate): string {
  const live = functions.filter(({ status }) => status === "updated").map(({ arn }) => arn.split(":")[6] ?? arn);
  const reasons = new Set(functions.flatMap(({ reason }) => reason ?? []));
  const parts = [
    paint.dim(formatClock(new Date())),
    (reasons.size > 0 ? paint.yellow : paint.green)(`${reasons.size > 0 ? "!" : "~"} ${name}`),
    printable(listSome(files, 2)),
    live.length > 0 && printable(`live in ${listSome(live)}`),
    reasons.size > 0 && `needs up: ${[...reasons].join("; ")}`,
    live.length > 0 && paint.dim(`${(durationMs / 1000).toFixed(1)} s`),
  ];
  return parts.filter(Boolean).join("  ");
}

export function formatDevResult({ functions }: DevResult): string {
  const count = (wanted: string): number => functions.filter(({ status }) => status === wanted).length;
  const waiting = count("needs-up") > 0 ? `, ${count("needs-up")} waiting for up` : "";
  return `${plural(count("updated"), "function")} updated, ${count("unchanged")} unchanged${waiting}.`;
}
