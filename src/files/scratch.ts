import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { trapStopSignals } from "../system/signals.ts";

/** Lends `work` private, empty folders outside the workspace. They go when it ends, or a signal ends the process. */
export async function withScratch<T>(work: (newFolder: () => string) => Promise<T>): Promise<T> {
  let root: string | undefined;
  let releaseSignals: (() => void) | undefined;
  const remove = (): void => {
    if (root !== undefined) rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  };
  process.once("exit", remove);
  try {
    return await work(() => {
      releaseSignals ??= trapStopSignals();
      root ??= mkdtempSync(join(tmpdir(), "lambda-ship-"));
      return mkdtempSync(join(root, "scratch-"));
    });
  } finally {
    process.off("exit", remove);
    remove();
    // A signal that came during synchronous work is delivered on the next turn, and would be lost with the trap.
    if (releaseSignals) await new Promise((resolve) => setImmediate(resolve));
    releaseSignals?.();
  }
}
