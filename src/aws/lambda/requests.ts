import { sleep } from "../../system/abort.ts";
import { nameOf } from "../failures.ts";

const OWN_QUOTAS: Readonly<Record<string, number>> = {
  // Half of its 100 a second.
  "lambda:GetFunction": 50,
  // Half of the 10 that CloudWatch Logs allows an account in most regions.
  "logs:FilterLogEvents": 5,
};

/** GetFunction's quota has room for this many at once, so a small stack is read without a pause. */
const READS_AT_ONCE = 25;

/** All of Lambda's other calls share 15 a second in an account and region. */
const SHARED_QUOTA = 14;

export type PacedAction = `lambda:${string}` | "logs:FilterLogEvents";

/** Spaces requests out, to stay within each quota in each region. */
export class Pacer {
  readonly #nextSlot = new Map<string, number>();

  async wait(action: PacedAction, region: string): Promise<void> {
    const own = OWN_QUOTAS[action];
    const key = `${own === undefined ? "shared" : action} ${region}`;
    const now = performance.now();
    const gapMs = Math.ceil(1000 / (own ?? SHARED_QUOTA));
    const earliest = now - (action === "lambda:GetFunction" ? READS_AT_ONCE * gapMs : 0);
    const slot = Math.max(earliest, this.#nextSlot.get(key) ?? earliest);
    this.#nextSlot.set(key, slot + gapMs);
    if (slot > now) await sleep(slot - now);
  }
}

/** For `catch`: what Lambda does not have is undefined. */
export function unlessMissing(error: unknown): undefined {
  if (nameOf(error) !== "ResourceNotFoundException") throw error;
}
