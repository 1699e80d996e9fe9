import { sleep } from "../../system/abort.ts";
import { nameOf } from "../failures.ts";

// Half of GetFunction's 100 a second, and a third of the 15 that the other calls share with Terraform.
const REQUESTS_PER_SECOND = {
  "lambda:GetFunction": 50,
  "lambda:GetAlias": 5,
  "lambda:GetLayerVersion": 5,
  "lambda:UpdateFunctionCode": 5,
  "lambda:PublishVersion": 5,
  "lambda:UpdateAlias": 5,
  // Half of the 10 that CloudWatch Logs allows an account in most regions.
  "logs:FilterLogEvents": 5,
};

export type PacedAction = keyof typeof REQUESTS_PER_SECOND;

/** Spaces requests out, to stay within Lambda's quota for each action and region. */
export class Pacer {
  readonly #nextSlot = new Map<string, number>();

  async wait(action: PacedAction, region: string): Promise<void> {
    const key = `${action} ${region}`;
    const now = performance.now();
    const slot = Math.max(now, this.#nextSlot.get(key) ?? 0);
    this.#nextSlot.set(key, slot + 1000 / REQUESTS_PER_SECOND[action]);
    if (slot > now) await sleep(slot - now);
  }
}

/** For `catch`: what Lambda does not have is undefined. */
export function unlessMissing(error: unknown): undefined {
  if (nameOf(error) !== "ResourceNotFoundException") throw error;
}
