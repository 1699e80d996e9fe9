import { availableParallelism } from "node:os";
import { findExcuse, otherInterpreter, summarizeFailure } from "../../starts/run/excuses.ts";
import { withUnzipped, type ZipRun } from "../../starts/run/run-zip.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { codeOf, messageOf } from "../../system/errors.ts";
import { type Host, report, step } from "../../system/progress.ts";
import { redact } from "../../system/secrets.ts";
import { selectPackages } from "../../workspace/packages.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";
import { withZips } from "./packages.ts";

export interface TestOptions {
  only?: readonly string[] | undefined;
  timeoutMs?: number | undefined;
}

export interface HandlerTest {
  status: "ok" | "failed" | "skipped";
  /** Why it failed or was skipped. If it is ok: that it ran on another version than the runtime's, or null. */
  reason: string | null;
  /** From the start of the process until the handler had loaded. */
  initMs: number | null;
  /** What a handler that failed had printed. */
  log: string | null;
}

const DEFAULT_TIMEOUT_MS = 30_000;

/** Loads each handler from its zip, without calling it. */
export function testHandlers(
  workspace: Workspace,
  options: TestOptions,
  host: Host,
): Promise<Map<string, HandlerTest>> {
  // Layers are tested through their functions.
  const packages = selectPackages(workspace, options.only).filter(({ target }) => options.only || !target.layer);
  const timeoutSeconds = (options.timeoutMs ?? DEFAULT_TIMEOUT_MS) / 1000;
  return withZips(workspace, packages, host, async (prepareRun) => {
    const testOne = async (pkg: Package): Promise<[string, HandlerTest]> => {
      const result = await prepareRun(pkg)
        .then((run) => load(pkg, { ...run, env: pkg.testEnv(), offline: true, timeoutSeconds }))
        .catch((error) => (codeOf(error) === "cannot-run-locally" ? skipped(messageOf(error)) : Promise.reject(error)));
      report(host, pkg.name, result.status === "failed" ? "failed" : "done", "");
      return [pkg.name, result];
    };
    const names = packages.map(({ name }) => name);
    return new Map(
      await step(host, "Load handlers", names, () => mapConcurrently(packages, availableParallelism(), testOne)),
    );
  });
}

export function load(pkg: Package, run: ZipRun): Promise<HandlerTest> {
  return withUnzipped(run, async (start) => {
    const outcome = await start();
    const other = otherInterpreter(run.runtime, outcome);
    if (outcome.error === undefined)
      return { status: "ok", reason: other ?? null, initMs: outcome.initMs ?? null, log: null };
    const hide = (text: string): string => redact(text, run.env);
    const excuse = await findExcuse(pkg, outcome, start);
    if (excuse) return skipped(hide(excuse));
    const reason = `${summarizeFailure(outcome)}${other ? ` (${other})` : ""}`;
    return { status: "failed", reason: hide(reason), initMs: null, log: hide(outcome.log) };
  });
}

function skipped(reason: string): HandlerTest {
  return { status: "skipped", reason, initMs: null, log: null };
}
