import { setFlagsFromString } from "node:v8";
import { parentPort } from "node:worker_threads";
import { toShipError } from "../../system/errors.ts";
import { runJob } from "./jobs.ts";
import type { JobReply, JobRequest } from "./threads.ts";

const LONG_CALL_BYTES = 1e6;

parentPort?.on("message", async ({ id, name, input }: JobRequest) => {
  // V8 cannot optimise WebAssembly in the middle of a call, and a thread's first call is its largest file. No flag is
  // set sooner: with any, V8 rejects the compiled code that Node ships, and a thread takes twice as long to start.
  if (name === "compress" && (input[0]?.size ?? 0) > LONG_CALL_BYTES) setFlagsFromString("--no-liftoff");
  try {
    const output = await runJob(name, input);
    parentPort?.postMessage({ id, output } satisfies JobReply, "data" in output ? [output.data.buffer] : []);
  } catch (error) {
    const { code, message, fix, detail } = toShipError(error);
    parentPort?.postMessage({ id, problem: { code, message, fix, detail } } satisfies JobReply);
  }
});
