import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder } from "../context.ts";
import { onExit } from "../exit-cleanup.ts";

/** Makes a private, empty folder, by default outside the workspace. */
export type NewScratchFolder = (inside?: string) => string;

/** Lends `work` scratch folders. They are removed when it ends. */
export async function withScratch<T>(work: (newFolder: NewScratchFolder) => Promise<T>): Promise<T> {
  const roots = new Map<string, string>();
  const remove = (): void => {
    for (const root of roots.values()) rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  };
  const cancelCleanup = onExit(remove);
  try {
    return await work((inside) => {
      if (inside !== undefined) mkdirSync(inside, { recursive: true });
      const parent = inside ?? temporaryFolder();
      const root = roots.get(parent) ?? mkdtempSync(join(parent, "lambda-ship-"));
      roots.set(parent, root);
      return mkdtempSync(join(root, "scratch-"));
    });
  } finally {
    cancelCleanup();
    remove();
  }
}
