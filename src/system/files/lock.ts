import { mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { lockSync } from "proper-lockfile";
import { sleep, throwIfAborted } from "../abort.ts";
import { codeOf, ShipError } from "../errors.ts";
import { displayPath } from "./paths.ts";

const STALE_AFTER_MS = 5_000;
const RETRY_EVERY_MS = 50;
const GIVE_UP_AFTER_MS = 60_000;

/**
 * Runs `work` while no other process holds the lock on `path`. The holder keeps the lock fresh, so one that a crash
 * left behind goes stale and is taken over. `work` must not block the event loop for seconds. Without a time limit, the wait
 * lasts as long as the holder lives.
 */
export async function withLock<T>(path: string, work: () => T | Promise<T>, { hasTimeLimit = true } = {}): Promise<T> {
  mkdirSync(dirname(path), { recursive: true });
  const release = await acquire(path, hasTimeLimit ? Date.now() + GIVE_UP_AFTER_MS : Number.POSITIVE_INFINITY);
  try {
    return await work();
  } finally {
    try {
      release();
    } catch {
      // It went stale and was taken over.
    }
  }
}

async function acquire(path: string, deadline: number): Promise<() => void> {
  const lockfilePath = join(dirname(path), `.lambda-ship.${basename(path)}.lock`);
  while (Date.now() < deadline) {
    throwIfAborted();
    try {
      return lockSync(path, { lockfilePath, realpath: false, stale: STALE_AFTER_MS, onCompromised: () => {} });
    } catch (error) {
      if (codeOf(error) !== "ELOCKED") throw error;
      await sleep(RETRY_EVERY_MS);
    }
  }
  throw new ShipError({
    code: "locked",
    message: `another lambda-ship process has held ${displayPath(path)} for a minute`,
    fix: "wait for that process, or end it, and run the command again",
  });
}
