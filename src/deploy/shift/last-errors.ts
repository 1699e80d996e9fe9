import { unqualified } from "../../aws/lambda/arn.ts";
import type { LiveLambda } from "../../aws/lambda/live-code.ts";
import { Pacer } from "../../aws/lambda/requests.ts";
import type { Course } from "../../store/records/shifts.ts";
import { isAborted } from "../../system/abort.ts";
import { currentContext, withContext } from "../../system/context.ts";
import { messageOf } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import { redact } from "../../system/secrets.ts";
import { LogReader } from "../remote/log-reader.ts";

const LOOK_BACK_MS = 300_000;
/** A busy function logs more than could be read. */
const LONGEST_READ_MS = 10_000;
const EVENTS_SHOWN = 5;
const LONGEST_EVENT = 2_000;
const SOUNDS_LIKE_ERROR = /error|exception|traceback|panic|timed out/i;

/** What the new version last logged of its errors. */
export function readLastErrors(lambda: LiveLambda, { arn, to }: Course, host: Host): Promise<string[]> {
  return withContext({ ...currentContext(), signal: AbortSignal.timeout(LONGEST_READ_MS) }, async () => {
    const errors: string[] = [];
    try {
      const target = await lambda.readSettings(`${unqualified(arn)}:${to}`);
      const reader = target && new LogReader(target, Date.now() - LOOK_BACK_MS, new Pacer());
      await reader?.poll(({ stream, message }) => {
        if (stream.includes(`[${to}]`) && SOUNDS_LIKE_ERROR.test(message)) errors.push(message);
      });
    } catch (error) {
      if (!isAborted()) warn(host, "logs-unread", `the new version's log cannot be shown: ${messageOf(error)}`);
    }
    return errors.slice(-EVENTS_SHOWN).flatMap((text) =>
      redact(text)
        .slice(0, LONGEST_EVENT)
        .trimEnd()
        .split(/\r\n?|\n/),
    );
  });
}
