import { sleep } from "../../system/abort.ts";
import { ShipError } from "../../system/errors.ts";

const FIRST_POLL_MS = 100;
const LONGEST_POLL_MS = 1_000;
/** A SnapStart version, and provisioned concurrency, can take minutes. */
const LONGEST_WAIT_MINUTES = 20;

/** Reads until Lambda has finished with `arn`. `onWait` hears once that it has not. */
export async function untilSettled<T>(
  arn: string,
  read: () => Promise<T>,
  isSettled: (reply: T) => boolean,
  onWait: () => void,
): Promise<T> {
  const deadline = Date.now() + LONGEST_WAIT_MINUTES * 60_000;
  for (let wait = FIRST_POLL_MS; Date.now() < deadline; wait = Math.min(wait * 1.5, LONGEST_POLL_MS)) {
    const reply = await read();
    if (isSettled(reply)) return reply;
    if (wait === FIRST_POLL_MS) onWait();
    await sleep(wait);
  }
  throw new ShipError({
    code: "update-in-progress",
    message: `${arn} is still being updated after ${LONGEST_WAIT_MINUTES} minutes`,
    fix: "wait for the update to end, and run the command again",
  });
}
