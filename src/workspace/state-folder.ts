import { existsSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../system/files/atomic.ts";
import { Cache } from "../system/files/cache.ts";
import type { Workspace } from "./workspace.ts";

/** Call before writing to `.lambda-ship/`. */
export function hideFromGit({ stateDir }: Workspace): void {
  const ignoreFile = join(stateDir, ".gitignore");
  if (!existsSync(ignoreFile)) writeAtomically(ignoreFile, "*\n");
}

export function cacheOf(workspace: Workspace, options?: { isReadOnly: boolean }): Cache {
  return new Cache(cacheDirOf(workspace), options);
}

export function cacheDirOf({ stateDir }: Workspace): string {
  return join(stateDir, "cache");
}
