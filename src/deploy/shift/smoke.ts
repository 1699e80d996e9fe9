// Tries each new version by its number, before any request reaches it.

import { functionNameOf, shortNameOf, unqualified } from "../../aws/lambda/arn.ts";
import type { LiveLambda } from "../../aws/lambda/live-code.ts";
import { describeEnding, runTool } from "../../builders/tools/run.ts";
import { readEvent } from "../../starts/run/event.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { ShipError } from "../../system/errors.ts";
import { type Host, report, step } from "../../system/progress.ts";
import { redact } from "../../system/secrets.ts";
import { quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import { trafficOf } from "../../workspace/traffic.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { callFunction } from "../remote/invoke.ts";
import type { Move } from "./moves.ts";
import { FailedRelease } from "./report.ts";

const AT_ONCE = 4;

/** A package's events as JSON, by their paths. */
export function readSmokeEvents(workspace: Workspace, name: string): [path: string, event: string][] {
  return (trafficOf(workspace, name)?.smokeEvents ?? []).map((path) => {
    try {
      return [path, readEvent({ eventFile: resolveTyped(workspace.root, path) })];
    } catch (error) {
      const message = `the smoke test of ${quote(name)} cannot run: ${ShipError.from(error).message}`;
      throw new ShipError({
        code: "traffic-setup",
        message,
        fix: "give traffic.smoke a JSON file, by its path from the config",
      });
    }
  });
}

export async function runSmokeTests(
  workspace: Workspace,
  lambda: LiveLambda,
  all: readonly Move[],
  host: Host,
): Promise<void> {
  const moves = all.filter(({ traffic }) => traffic.smokeEvents.length > 0 || traffic.smokeCommand);
  if (moves.length === 0) return;
  await step(
    host,
    "Smoke test",
    moves.map(({ arn }) => shortNameOf(arn)),
    () =>
      mapConcurrently(moves, AT_ONCE, async (move) => {
        await sendEvents(workspace, lambda, move);
        await runCommand(workspace, move);
        report(host, shortNameOf(move.arn), "done", `version ${move.to} passed its smoke test`);
      }),
  );
}

async function sendEvents(workspace: Workspace, lambda: LiveLambda, move: Move): Promise<void> {
  for (const [path, event] of readSmokeEvents(workspace, move.package)) {
    const target = await lambda.readSettings(versionOf(move));
    if (target === undefined)
      throw new ShipError({
        code: "function-missing",
        message: `Lambda has no ${versionOf(move)}`,
        fix: "apply again",
      });
    const { hasFailed, payload, log } = await callFunction(
      target,
      { event },
      commandLine(`logs ${move.package}`, workspace),
    );
    if (hasFailed) throw failure(move, `it answered ${path} with an error`, redact(`${log.trimEnd()}\n${payload}`));
  }
}

async function runCommand({ root }: Workspace, move: Move): Promise<void> {
  const { smokeCommand: command } = move.traffic;
  if (command === undefined) return;
  await runTool({
    command,
    cwd: root,
    env: { LAMBDA_SHIP_FUNCTION_ARN: versionOf(move) },
    timeout: undefined,
    explain: (_output, status) => ({ code: "build-failed", message: `the command ${describeEnding(status)}`, fix: "" }),
  }).catch((error: unknown) => {
    const { code, message, detail = "" } = ShipError.from(error);
    throw code === "build-failed" || code === "build-timeout" ? failure(move, message, detail) : error;
  });
}

function versionOf({ arn, to }: Move): string {
  return `${unqualified(arn)}:${to}`;
}

function failure({ arn, to }: Move, why: string, log: string): FailedRelease {
  return new FailedRelease(`version ${to} of ${functionNameOf(arn)} failed its smoke test: ${why}`, [arn], log);
}
