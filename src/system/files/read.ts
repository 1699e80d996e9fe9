import { readFileSync } from "node:fs";
import { codeOf, ShipError } from "../errors.ts";
import { displayPath } from "./paths.ts";

export function isMissing(error: unknown): boolean {
  return codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR";
}

export function readIfExists(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/**
 * Decodes the file at `path` that a person saved: UTF-8, or what its byte order mark says. Drops the mark. Without
 * `path`, for a file that may not be text at all, bad bytes become U+FFFD.
 */
export function decodeText(bytes: Buffer, path?: string): string {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: path !== undefined }).decode(bytes);
  } catch {
    throw notUtf8(path as string);
  }
}

export function notUtf8(path: string): ShipError {
  return new ShipError({
    code: "not-utf8",
    message: `${displayPath(path)} is not UTF-8 text`,
    fix: "save it as UTF-8",
  });
}
