import { readFileSync } from "node:fs";
import { messageOf, ShipError } from "../../system/errors.ts";
import { isFolder, show } from "../../system/files/lookup.ts";
import { fromWorkingFolder } from "../../system/files/paths.ts";
import { decodeText, isMissing } from "../../system/files/read.ts";

interface GivenEvent {
  event?: unknown;
  eventFile?: string | undefined;
}

/** The event as JSON text. A file's text is passed on as it is, so that large numbers keep their digits. */
export function readEvent({ event = {}, eventFile }: GivenEvent): string {
  if (eventFile === undefined)
    return event instanceof Uint8Array
      ? asJson(decodeText(Buffer.from(event), "the event"), "the event")
      : JSON.stringify(event);
  const path = fromWorkingFolder(eventFile);
  try {
    return asJson(decodeText(readFileSync(path), path), `the event ${show(path)}`);
  } catch (error) {
    if (!isMissing(error) && !isFolder(path)) throw error;
    throw new ShipError({
      code: "usage",
      message: `there is no file at ${show(path)}`,
      fix: "give the event as a JSON file, or as - and on stdin",
    });
  }
}

function asJson(text: string, what: string): string {
  try {
    JSON.parse(text);
    return text;
  } catch (cause) {
    // The rest of the parser's message quotes the event, which may hold a secret.
    const place = / at position \d+/.exec(messageOf(cause))?.[0] ?? "";
    throw new ShipError({
      code: "usage",
      message: `${what} is not JSON${place}`,
      fix: "correct it; {} is an empty event",
      cause,
    });
  }
}
