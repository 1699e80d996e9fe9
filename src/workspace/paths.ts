import { resolve } from "node:path";

/** Resolves a path as typed in the config, where `api`, `./api/` and `.\api` are the same on every platform. */
export function resolveTyped(base: string, typed: string): string {
  return resolve(base, typed.replaceAll("\\", "/"));
}
