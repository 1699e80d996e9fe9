import { parentPort, workerData } from "node:worker_threads";
import { withContext } from "../../system/context.ts";
import { ShipError } from "../../system/errors.ts";
import { Resources } from "../../system/resources.ts";
import { runJob } from "./jobs.ts";
import type { JobReply, JobRequest } from "./threads.ts";

// A job needs only the engine's folder, to name files in its errors.
const context = {
  cwd: workerData as string,
  env: {},
  signal: new AbortController().signal,
  resources: new Resources(),
  startedMs: Date.now(),
};

parentPort?.on("message", async ({ id, name, input }: JobRequest) => {
  try {
    const output = await withContext(context, () => runJob(name, input));
    parentPort?.postMessage({ id, output } satisfies JobReply, "data" in output ? [output.data.buffer] : []);
  } catch (error) {
    const { code, message, fix, detail } = ShipError.from(error);
    parentPort?.postMessage({ id, problem: { code, message, fix, detail } } satisfies JobReply);
  }
});
