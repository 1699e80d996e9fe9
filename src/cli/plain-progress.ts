import type { ShipEvent } from "../index.ts";
import { printable, printableLines, printProgress, printWarning } from "./terminal.ts";

/** Progress for logs: a line for each thing that happens, and none for a package that needed no work. Failures come last. */
export function showPlainly(event: ShipEvent): void {
  if (event.type === "warning") printWarning(event.code, event.message);
  else if (event.type === "text") printProgress(printableLines(event.text));
  else if (event.type === "item" && event.state !== "failed" && event.detail !== "")
    printProgress(printable(`${event.item}: ${event.detail}`));
}
