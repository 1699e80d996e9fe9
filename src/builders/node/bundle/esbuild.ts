import { createRequire } from "node:module";
import type * as Esbuild from "esbuild";
import { currentContext } from "../../../system/context.ts";
import { ShipError } from "../../../system/errors.ts";

const PROCESS_ENDED = /^The service (was stopped|is no longer running)/;

/** Runs `work` with the engine's own esbuild. If its process has died, a new one gets one more try. */
export async function withEsbuild<T>(work: (esbuild: typeof Esbuild) => Promise<T>): Promise<T> {
  const service = await currentContext().resources.share("esbuild", async () => {
    const made = { esbuild: loadEsbuild(), close: (): Promise<void> => made.esbuild.stop() };
    return made;
  });
  for (let tries = 1; ; tries++) {
    const { esbuild } = service;
    try {
      return await work(esbuild);
    } catch (error) {
      if (!(error instanceof Error && PROCESS_ENDED.test(error.message))) throw error;
      if (service.esbuild === esbuild) service.esbuild = loadEsbuild();
      await esbuild.stop();
      if (tries === 1) continue;
      throw new ShipError({
        code: "build-failed",
        message: "esbuild's process ended while it was bundling, as it does when memory runs out",
        fix: "give the build more memory, or build fewer packages at a time by naming them",
      });
    }
  }
}

/** The module holds one process. With a copy of our own, stopping it harms no other engine, nor the program around us. */
function loadEsbuild(): typeof Esbuild {
  const require = createRequire(import.meta.url);
  const location = require.resolve("esbuild");
  const shared = require.cache[location];
  delete require.cache[location];
  const own = require(location) as typeof Esbuild;
  if (shared) require.cache[location] = shared;
  else delete require.cache[location];
  return own;
}
