import { cpSync, lstatSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../../system/errors.ts";
import { onExit } from "../../system/exit-cleanup.ts";
import { relativePath } from "../../system/files/paths.ts";
import { readIfExists } from "../../system/files/read.ts";
import { type CommandOutput, removeEmptyParents } from "./output.ts";

/**
 * Runs `work` with the files at `locations` out of its sight, as in a fresh checkout. They come back afterwards, unless
 * the command made them again, or they were discarded. Resolves to the result, and the files that came back.
 */
export async function withFilesAside<T>(
  locations: readonly string[],
  output: CommandOutput,
  work: () => Promise<T>,
): Promise<{ result: T; restored: string[] }> {
  if (locations.length === 0) return { result: await work(), restored: [] };
  mkdirSync(output.asideFolder, { recursive: true });
  // Written first, so that the next build can put them back if this process is killed.
  const paths = locations.map((location) => relativePath(output.location, location));
  writeFileSync(join(output.asideFolder, "index"), JSON.stringify(paths));
  const restore = (): string[] => restoreFiles(output);
  const cancelCleanup = onExit(restore);
  try {
    for (const [number, location] of locations.entries()) {
      move(location, join(output.asideFolder, String(number)));
      removeEmptyParents(location, output.location);
    }
    const result = await work();
    return { result, restored: restore() };
  } finally {
    cancelCleanup();
    restore();
  }
}

/** Puts back what was set aside, where its place is still free. */
export function restoreFiles({ asideFolder, location }: CommandOutput): string[] {
  const index = readIfExists(join(asideFolder, "index"));
  if (index === undefined) return [];
  const restored = (JSON.parse(String(index)) as string[]).flatMap((path, number) => {
    const [from, to] = [join(asideFolder, String(number)), join(location, path)];
    if (isFree(from) || !isFree(to)) return [];
    mkdirSync(dirname(to), { recursive: true });
    move(from, to);
    return to;
  });
  rmSync(asideFolder, { recursive: true });
  return restored;
}

export function discardFiles({ asideFolder }: CommandOutput): void {
  rmSync(asideFolder, { recursive: true, force: true });
}

function isFree(location: string): boolean {
  try {
    lstatSync(location);
    return false;
  } catch (error) {
    return codeOf(error) === "ENOENT";
  }
}

function move(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch (error) {
    if (codeOf(error) !== "EXDEV") throw error;
    cpSync(from, to, { verbatimSymlinks: true, preserveTimestamps: true });
    rmSync(from);
  }
}
