import { withContext } from "../../src/system/context.ts";
import { Resources } from "../../src/system/resources.ts";

/** Lets a test call the engine's inner functions, which then see this process's folder and variables. */
export async function inProcessContext(work) {
  const resources = new Resources();
  const context = {
    cwd: process.cwd(),
    env: process.env,
    signal: new AbortController().signal,
    resources,
    startedMs: Date.now(),
  };
  try {
    return await withContext(context, work);
  } finally {
    await resources.close();
  }
}
