import { expect, test } from "vitest";
import { formatLogEvent } from "../../../src/cli/format/logs.ts";

const [TIME, ID] = ["2026-03-01T14:02:11.123Z", "8f507cfc-1111-4697-b07a-ac58fc914c95"];
const report = (record) =>
  JSON.stringify({ time: TIME, type: "platform.report", record: { requestId: ID, ...record } });

test.each([
  [`START RequestId: ${ID} Version: $LATEST\n`, undefined],
  [JSON.stringify({ type: "platform.start", record: { requestId: ID } }), undefined],
  [
    `REPORT RequestId: ${ID}\tDuration: 12.34 ms\tBilled Duration: 13 ms\tMemory Size: 128 MB\tMax Memory Used: 71 MB\tInit Duration: 180.50 ms\t\n`,
    "ran for 12.34 ms, in 71 of 128 MB, after a cold start of 180.5 ms",
  ],
  [`REPORT RequestId: ${ID}\tDuration: 3000.00 ms\tStatus: timeout\n`, "failed (timeout), ran for 3000 ms"],
  [
    report({
      metrics: { durationMs: 5, memorySizeMB: 128, maxMemoryUsedMB: 128 },
      status: "error",
      errorType: "Runtime.OutOfMemory",
    }),
    "failed (Runtime.OutOfMemory), ran for 5 ms, in 128 of 128 MB",
  ],
  [`${TIME}\t${ID}\tWARN\tslow\n`, "WARN slow"],
  [`[ERROR]\t${TIME}\t${ID}\tfailed\rTraceback\n`, "ERROR failed\n        | Traceback"],
  [
    JSON.stringify({ timestamp: TIME, level: "info", requestId: ID, message: "paid", order: { id: 7 } }),
    'INFO paid order={"id":7}',
  ],
  [
    `${TIME}\t${ID}\tERROR\t${JSON.stringify({ errorMessage: "no", stack: ["Error: no", "  at a"] })}`,
    "ERROR no\n        | Error: no\n        |   at a",
  ],
  ['{"id":12345678901234567890}', '{"id":12345678901234567890}'],
  ['{"cut":', '{"cut":'],
  ["\u001b[2Jgone\n::error::forged", "\\u001b[2Jgone\n        | : :error::forged"],
  [JSON.stringify({ level: "\u001b[0m", "a\u202e": "\u009b" }), '\\u001b[0M a\\u202e="\\u009b"'],
])("%j", (message, expected) => {
  const text = formatLogEvent({ time: new Date().toISOString(), function: "api", stream: "", message });
  expect(text?.replace(/^[\d:]{8} {2}/, "")).toBe(expected);
});
