import { existsSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../system/files/atomic.ts";
import { Cache } from "../system/files/cache.ts";

type Placed = { stateDir: string };

export function stateDirOf(root: string): string {
  return join(root, ".lambda-ship");
}

/** Call before writing to `.lambda-ship/`. */
export function hideFromGit({ stateDir }: Placed): void {
  const ignoreFile = join(stateDir, ".gitignore");
  if (!existsSync(ignoreFile)) writeAtomically(ignoreFile, "*\n");
}

export function cacheOf(workspace: Placed, options?: { isReadOnly: boolean }): Cache {
  return new Cache(cacheDirOf(workspace), options);
}

export function cacheDirOf({ stateDir }: Placed): string {
  return join(stateDir, "cache");
}
