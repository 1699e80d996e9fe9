import { lstatSync, mkdirSync, mkdtempSync, readdirSync, readlinkSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { temporaryFolder } from "../context.ts";
import { codeOf } from "../errors.ts";
import { onExit } from "../exit-cleanup.ts";
import { sha256 } from "../hash.ts";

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
      const root = roots.get(parent) ?? newRoot(parent);
      roots.set(parent, root);
      return mkdtempSync(join(root, "scratch-"));
    });
  } finally {
    cancelCleanup();
    remove();
  }
}

function newRoot(parent: string): string {
  const prefix = `lambda-ship-${processTable()}-`;
  // After kill -9 a root stays, and it may hold the token of a registry.
  for (const name of readdirSync(parent)) {
    const owner = name.startsWith(prefix) ? Number.parseInt(name.slice(prefix.length), 10) : undefined;
    try {
      if (owner && !isRunning(owner)) rmSync(join(parent, name), { recursive: true, force: true });
    } catch {
      // It is another user's, or a program that outlived its build still writes to it.
    }
  }
  return mkdtempSync(join(parent, `${prefix}${process.pid}-`));
}

/** Containers and machines can share a temporary folder, and cannot see each other's processes. */
function processTable(): string {
  const namespace = "/proc/self/ns/pid";
  return sha256(hostname() + (lstatSync(namespace, { throwIfNoEntry: false }) ? readlinkSync(namespace) : "")).slice(
    0,
    8,
  );
}

/** Signal 0 only asks whether the process exists. */
export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== "ESRCH";
  }
}
