import type { PackageFile } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";
import { readBytes } from "../../archive/reads/disk.ts";
import { ShipError } from "../../system/errors.ts";
import { show } from "../../system/files/lookup.ts";
import { decodeText } from "../../system/files/read.ts";

/** With LF line ends, whatever git checked out. */
export function readText(location: string): string {
  return decodeText(readBytes(location), location).replaceAll("\r\n", "\n");
}

export function textOf(file: PackageFile): string {
  return decodeText(bytesOf(file), file.content instanceof Uint8Array ? file.path : file.content.location);
}

/** Reads a file such as package.json or a lockfile, and names it if it cannot be parsed. */
export function parseFile<T>(location: string, parse: (text: string) => unknown): T {
  const text = readText(location);
  let value: unknown;
  try {
    value = parse(text);
  } catch {
    // The parser's message quotes the file, which may hold a token.
  }
  if (typeof value === "object" && value !== null) return value as T;
  throw new ShipError({
    code: "input-invalid",
    message: `${show(location)} cannot be parsed`,
    fix: "correct its syntax; an unresolved merge conflict is a common cause",
  });
}
