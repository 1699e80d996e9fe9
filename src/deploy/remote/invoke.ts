import { InvokeCommand, type InvokeCommandOutput, LambdaClient } from "@aws-sdk/client-lambda";
import { connectToAws } from "../../aws/client-config.ts";
import { regionOf } from "../../aws/clients.ts";
import { explainAwsFailure, nameOf, statusOf } from "../../aws/failures.ts";
import { LATEST, qualifierOf } from "../../aws/lambda/arn.ts";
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

interface Call {
  event: string;
  /** For a function with tenant isolation. */
  tenantId?: string | undefined;
}

/** A cold start, and the way there and back, come on top of the function's timeout. */
const EXTRA_WAIT_MS = 60_000;
const MAX_TRIES = 5;
const NEVER_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN)$|CERT|UNABLE_TO_/;
/** Lambda answers these with a 502, although the function never started. */
const CANNOT_START = /^(KMS|EC2|ENI|Subnet|SnapStart|Invalid(SubnetID|SecurityGroupID|ZipFile|Runtime))\w*Exception$/;
/** The longest that Lambda keeps a caller waiting. */
const LONGEST_CALL_SECONDS = 900;
const DEFAULT_TENANT = "lambda-ship";
const NOT_READY = /^(TooManyRequestsException|ResourceConflictException|ResourceNotReadyException)$/;

/** Calls the deployed function, at most once. `event` is JSON. */
export async function invoke(workspace: Workspace, call: FunctionChoice & Call, host: Host): Promise<Invocation> {
  const target = await findFunction(workspace, call, host);
  return callFunction(target, call, commandLine(`logs ${shellWord(call.name)}`, workspace));
}

/** `logs` is the command that shows whether a call without an answer ran. */
export async function callFunction(target: FunctionSettings, call: Call, logs: string): Promise<Invocation> {
  const reply = await send(target, call).catch((error: unknown) => {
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
async function send(target: FunctionSettings, { event, tenantId }: Call): Promise<InvokeCommandOutput> {
  const { arn, timeoutSeconds, durableSeconds, isManaged, isolatesTenants } = target;
  const seconds = Math.max(timeoutSeconds, Math.min(durableSeconds ?? 0, LONGEST_CALL_SECONDS));
  const region = regionOf(arn);
  const { config } = await connectToAws({ region, ...target.access });
  const requestHandler = { ...config.requestHandler, socketTimeout: seconds * 1000 + EXTRA_WAIT_MS };
  const client = new LambdaClient({ ...config, region, requestHandler });
  const command = new InvokeCommand({
    // A durable function must be called with a qualifier.
    FunctionName: durableSeconds !== undefined && qualifierOf(arn) === "" ? `${arn}:${LATEST}` : arn,
    Payload: event,
    // Managed Instances refuse to return the log.
    LogType: isManaged ? "None" : "Tail",
    TenantId: tenantId ?? (isolatesTenants ? DEFAULT_TENANT : undefined),
  });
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
  const detail = redact(`${nameOf(error)}: ${messageOf(error)}`);
  if (CANNOT_START.test(nameOf(error))) {
    return new ShipError({
      code: "function-unstartable",
      message: `Lambda could not start ${arn}, so it did not run`,
      detail,
      fix: nameOf(error).startsWith("KMS")
        ? "enable the KMS key of its variables, and allow the function's role kms:Decrypt on it"
        : "correct what the reply names in the function's configuration",
      cause: error,
    });
  }
  const wasRefused = status === undefined ? NEVER_SENT.test(codeOf(error) ?? "") : status >= 400 && status < 500;
  if (error instanceof ShipError || wasRefused) return explainAwsFailure(error, "lambda:InvokeFunction", arn);
  return new ShipError({
    code: "invoke-unanswered",
    message: `no result came from ${arn}, which may have run; it was not called again`,
    detail,
    fix: `see whether it ran with ${logsCommand}`,
    cause: error,
  });
}
