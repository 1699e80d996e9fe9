import type { ShipEvent } from "../index.ts";
import { formatWarning, printable, printableLines } from "./terminal.ts";

/** Progress for logs: a line for each thing that happens, and none for a package that needed no work. Failures come last. */
export function showPlainly(event: ShipEvent, print: (text: string) => void): void {
  if (event.type === "warning") print(formatWarning(event.code, event.message));
  else if (event.type === "text") print(printableLines(event.text));
  else if (event.type === "item" && event.state !== "failed" && event.detail !== "")
    print(printable(`${event.item}: ${event.detail}`));
}
