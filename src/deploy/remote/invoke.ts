import { InvokeCommand, type InvokeCommandOutput, LambdaClient } from "@aws-sdk/client-lambda";
import { connectToAws } from "../../aws/client-config.ts";
import { regionOf } from "../../aws/clients.ts";
import { explainAwsFailure, nameOf, statusOf } from "../../aws/failures.ts";
import type { FunctionSettings } from "../../aws/lambda/live-code.ts";
import { sleep, throwIfAborted, unlessAborted } from "../../system/abort.ts";
import { currentContext } from "../../system/context.ts";
import { codeOf, messageOf, ShipError } from "../../system/errors.ts";
import type { Host } from "../../system/progress.ts";
import { redact } from "../../system/secrets.ts";
import { shellWord } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type FunctionChoice, findFunction } from "./find-function.ts";
import { parseLogLine, type Report } from "./log-line.ts";

export interface Invocation {
  arn: string;
  version: string | undefined;
  hasFailed: boolean;
  payload: string;
  /** The last 4 kB. */
  log: string;
  report: Report | undefined;
}

/** A cold start, and the way there and back, come on top of the function's timeout. */
const EXTRA_WAIT_MS = 60_000;
const MAX_TRIES = 5;
const NEVER_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN)$|CERT|UNABLE_TO_/;
const NOT_READY = /^(TooManyRequestsException|ResourceConflictException|ResourceNotReadyException)$/;

/** Calls the deployed function, at most once. `event` is JSON. */
export async function invoke(
  workspace: Workspace,
  call: FunctionChoice & { event: string },
  host: Host,
): Promise<Invocation> {
  const target = await findFunction(workspace, call, host);
  const logs = commandLine(`logs ${shellWord(call.name)}`, workspace);
  const reply = await send(target, call.event).catch((error: unknown) => {
    throw explain(error, target.arn, logs);
  });
  const log = Buffer.from(reply.LogResult ?? "", "base64").toString();
  const reports = log.split("\n").map((line) => parseLogLine(line));
  return {
    arn: target.arn,
    version: reply.ExecutedVersion,
    hasFailed: reply.FunctionError !== undefined,
    payload: Buffer.from(reply.Payload ?? []).toString(),
    log,
    report: reports.findLast((line) => line.kind === "report"),
  };
}

/** Tries again only after a refusal that shows that the function did not run. */
async function send(target: FunctionSettings, event: string): Promise<InvokeCommandOutput> {
  const region = regionOf(target.arn);
  const { config } = await connectToAws({ region, ...target.access });
  const requestHandler = { ...config.requestHandler, socketTimeout: target.timeoutSeconds * 1000 + EXTRA_WAIT_MS };
  const client = new LambdaClient({ ...config, region, requestHandler });
  const command = new InvokeCommand({ FunctionName: target.arn, Payload: event, LogType: "Tail" });
  for (let tries = 1; ; tries++) {
    try {
      return await unlessAborted(client.send(command, { abortSignal: currentContext().signal }));
    } catch (error) {
      throwIfAborted();
      if (tries >= MAX_TRIES || !NOT_READY.test(nameOf(error))) throw error;
      await sleep(200 * 2 ** tries);
    }
  }
}

function explain(error: unknown, arn: string, logsCommand: string): ShipError {
  const status = statusOf(error);
  const wasRefused = status === undefined ? NEVER_SENT.test(codeOf(error) ?? "") : status >= 400 && status < 500;
  if (error instanceof ShipError || wasRefused) return explainAwsFailure(error, "lambda:InvokeFunction", arn);
  return new ShipError({
    code: "invoke-unanswered",
    message: `no result came from ${arn}, which may have run; it was not called again`,
    detail: redact(`${nameOf(error)}: ${messageOf(error)}`),
    fix: `see whether it ran with ${logsCommand}`,
    cause: error,
  });
}
