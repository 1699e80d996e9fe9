import { SOURCE_CHANGED } from "../../archive/package-file.ts";
import { sleep, throwIfAborted } from "../../system/abort.ts";
import { codeOf, ShipError } from "../../system/errors.ts";
import { report } from "../../system/progress.ts";
import type { Package } from "../../workspace/workspace.ts";
import { PackageError } from "./failures.ts";
import type { Pipeline } from "./pipeline.ts";
import { Stopped } from "./throttle.ts";

const MAX_ATTEMPTS = 3;

/** Runs `work` again when a file changes under it, and puts the package's name on its failure. */
export async function withRetryOnEdit<T>(
  { name }: Package,
  pipeline: Pipeline,
  work: (isRetry: boolean) => Promise<T>,
): Promise<T> {
  for (let count = 1; ; count++) {
    try {
      throwIfAborted();
      return await work(count > 1);
    } catch (error) {
      if (codeOf(error) === SOURCE_CHANGED && count < MAX_ATTEMPTS) {
        pipeline.scanner.forget();
        await sleep(100 * count);
        continue;
      }
      throwIfAborted();
      if (error instanceof Stopped) throw error;
      const problem = ShipError.from(error);
      report(pipeline.host, name, "failed", problem.code);
      throw new PackageError(name, problem);
    }
  }
}
