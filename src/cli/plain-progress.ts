import type { ProgressEvent } from "../system/progress.ts";
import { printable, printableLines, printProgress, printWarning } from "./terminal.ts";

/** Progress for logs: a line for each thing that happens, and none for a package that needed no work. */
export function showPlainly(event: ProgressEvent): void {
  if (event.type === "warning") printWarning(event.message);
  else if (event.type === "text") printProgress(printableLines(event.text));
  else if (event.type === "item" && event.detail !== "") printProgress(printable(`${event.item}: ${event.detail}`));
}
