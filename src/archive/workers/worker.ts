import { parentPort } from "node:worker_threads";
import { toShipError } from "../../system/errors.ts";
import { runJob } from "./jobs.ts";
import type { JobReply, JobRequest } from "./threads.ts";

parentPort?.on("message", async ({ id, name, input }: JobRequest) => {
  try {
    const output = await runJob(name, input);
    parentPort?.postMessage({ id, output } satisfies JobReply, "data" in output ? [output.data.buffer] : []);
  } catch (error) {
    const { code, message, fix, detail } = toShipError(error);
    parentPort?.postMessage({ id, problem: { code, message, fix, detail } } satisfies JobReply);
  }
});
