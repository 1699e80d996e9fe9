import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder } from "../system/context.ts";
import { onExit } from "../system/exit-cleanup.ts";

/** Lends `work` private, empty folders outside the workspace. They are removed when it ends. */
export async function withScratch<T>(work: (newFolder: () => string) => Promise<T>): Promise<T> {
  let root: string | undefined;
  const remove = (): void => {
    if (root !== undefined) rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  };
  const cancelCleanup = onExit(remove);
  try {
    return await work(() => {
      root ??= mkdtempSync(join(temporaryFolder(), "lambda-ship-"));
      return mkdtempSync(join(root, "scratch-"));
    });
  } finally {
    cancelCleanup();
    remove();
  }
}
