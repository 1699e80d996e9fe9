import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join, sep } from "node:path";
import type { Architecture } from "../../aws/lambda/runtimes.ts";
import type { Variables } from "../../system/context.ts";
import { codeOf } from "../../system/errors.ts";
import { withScratch } from "../../system/files/scratch.ts";
import { type Ending, runSubprocess } from "../../system/subprocess.ts";
import { plural } from "../../system/text.ts";
import { cannotRun, foldersIn, type LocalFunction, prepareLaunch, type RunFolders, requireRunnable } from "./launch.ts";
import { type RuntimeMessage, serveRuntimeApi } from "./runtime-api.ts";
import { unpack } from "./unpack.ts";

export interface ZipRun extends LocalFunction {
  zip: Buffer;
  layers?: readonly Buffer[] | undefined;
  /** Default: x86_64. */
  architecture?: Architecture | undefined;
  /** JSON. Without it the handler is loaded, and not called. */
  event?: string | undefined;
  /** For loading, and again for the call. */
  timeoutSeconds: number;
}

export interface FunctionError {
  errorType: string;
  errorMessage: string;
}

export interface RunOutcome {
  /** What Lambda would answer: the handler's result, or its error as JSON. Empty if it was only loaded. */
  payload: string;
  error: FunctionError | undefined;
  /** Its stdout and stderr. */
  log: string;
  /** From the start of the process. Undefined if it did not load. */
  initMs: number | undefined;
  durationMs: number | undefined;
  /** Of the Node, Python or Java that ran it. */
  interpreterVersion: string | undefined;
  hasNativeCode: boolean;
  /** What it could not have here: unset variables, hosts, files that it named by their paths on Lambda, and names in annotations. */
  missed: { variables: string[]; hosts: string[]; paths: string[]; annotations: string[] };
  /** Unset names in the code that failed, if it may have read them from a copy of the environment. */
  mentioned: string[];
}

const CPUS: Record<Architecture, string> = { x86_64: "x64", arm64: "arm64" };

export function describeFailure({ error }: RunOutcome): string {
  return `${error?.errorType}: ${error?.errorMessage}`;
}

/** Runs a zip on this machine as Lambda would. Throws `cannot-run-locally` if this machine cannot. */
export function runZip(run: ZipRun): Promise<RunOutcome> {
  return withUnzipped(run, (start) => start());
}

/** Unzips once, for `work` to start the function as often as it needs, with more variables. */
export async function withUnzipped<T>(
  run: ZipRun,
  work: (start: (env?: Variables) => Promise<RunOutcome>) => Promise<T>,
): Promise<T> {
  requireRunnable(run);
  return withScratch(async (newFolder) => {
    const folders = foldersIn(realpathSync.native(newFolder()));
    const formats = [...(await unpack([run.zip], folders.task)), ...(await unpack(run.layers ?? [], folders.opt))];
    const { architecture = "x86_64" } = run;
    const hasNativeCode = formats.includes(`linux-${architecture}`);
    if (hasNativeCode && (process.platform !== "linux" || process.arch !== CPUS[architecture])) {
      throw cannotRun(
        `it has native code for Linux on ${architecture}, and this is ${process.platform} on ${process.arch}`,
        `run it on a Linux ${architecture} machine`,
      );
    }
    for (const name of ["home", "tmp"]) mkdirSync(join(folders.root, name));
    // Node would otherwise take the module type from a package.json further up.
    writeFileSync(join(folders.root, "package.json"), "{}");
    return work(async (env) => ({ ...(await start({ ...run, env: { ...run.env, ...env } }, folders)), hasNativeCode }));
  });
}

async function start(run: ZipRun, folders: RunFolders): Promise<Omit<RunOutcome, "hasNativeCode">> {
  const { command, args, env, interpreter } = await prepareLaunch(run, folders);
  const { event, timeoutSeconds } = run;
  writeFileSync(folders.notes, "");
  const stop = new AbortController();
  const times: { ready?: number; end?: number } = {};
  let last: RuntimeMessage | "timeout" | undefined;
  let timer: NodeJS.Timeout | undefined;
  const finish = (message: typeof last): void => {
    times.end ??= performance.now();
    last ??= message;
    stop.abort();
  };
  const restartTimer = (): void => {
    clearTimeout(timer);
    timer = setTimeout(finish, timeoutSeconds * 1000, "timeout");
  };
  const functionArn = `arn:aws:lambda:${env.AWS_REGION}:000000000000:function:${env.AWS_LAMBDA_FUNCTION_NAME}`;
  const api = await serveRuntimeApi(
    event === undefined ? undefined : { event, functionArn, timeoutSeconds },
    (message) => {
      if (message.type === "ready") times.ready = performance.now();
      if (message.type === "ready" && event !== undefined) restartTimer();
      else finish(message);
    },
  );

  const started = performance.now();
  restartTimer();
  const ending = await runSubprocess({
    command,
    args,
    cwd: folders.task,
    env: { ...env, AWS_LAMBDA_RUNTIME_API: api.address },
    timeoutSeconds: Number.POSITIVE_INFINITY,
    stop: stop.signal,
  })
    .catch((error: unknown) => (/^E[A-Z]+$/.test(codeOf(error) ?? "") ? undefined : Promise.reject(error)))
    .finally(() => {
      clearTimeout(timer);
      api.close();
    });

  const asOnLambda = (text: string): string => text.replaceAll(folders.root + sep, sep);
  const { ready, end = performance.now() } = times;
  const answer = typeof last === "object" ? last : silentFailure(last, ending, ready !== undefined, timeoutSeconds);
  const body = "body" in answer ? answer.body : "";
  const hasFailed = answer.type === "error" || answer.type === "init-error";
  return {
    payload: hasFailed ? asOnLambda(body) : body,
    error: hasFailed ? parseError(body, asOnLambda) : undefined,
    log: asOnLambda(ending?.output ?? ""),
    initMs: ready && Math.round(ready - started),
    durationMs: ready && event !== undefined ? Math.round(end - ready) : undefined,
    interpreterVersion: interpreter?.version,
    mentioned: [...new Set(readFileSync(folders.notes, "utf8").match(/(?<=^mentioned ).+/gm))],
    missed: findMissed(folders, hasFailed ? `${body} ${ending?.output}` : ""),
  };
}

/** The error that Lambda makes up for a runtime that reported none. */
function silentFailure(
  cause: "timeout" | undefined,
  ending: Ending | undefined,
  hasLoaded: boolean,
  seconds: number,
): RuntimeMessage {
  const failure = (errorType: string, errorMessage: string): RuntimeMessage => ({
    type: "error",
    body: JSON.stringify({ errorType, errorMessage }),
  });
  if (ending === undefined)
    return failure(
      "Runtime.InvalidEntrypoint",
      "bootstrap, or the program on its first line, is missing or cannot start",
    );
  const goal = hasLoaded ? "answered" : "loaded";
  if (cause === "timeout") return failure("Sandbox.Timedout", `it had not ${goal} after ${plural(seconds, "second")}`);
  const how = typeof ending.status === "number" ? `exited with ${ending.status}` : `was ended by ${ending.status}`;
  return failure("Runtime.ExitError", `it ${how} before it had ${goal}`);
}

function parseError(body: string, clean: (text: string) => string): FunctionError {
  try {
    const { errorType = "Error", errorMessage = body } = JSON.parse(body);
    return { errorType: String(errorType), errorMessage: clean(String(errorMessage)) };
  } catch {
    // A bootstrap may send any text.
    return { errorType: "Error", errorMessage: clean(body) };
  }
}

function findMissed({ root, notes }: RunFolders, failure: string): RunOutcome["missed"] {
  const text = readFileSync(notes, "utf8");
  const paths = failure.match(/(?<![\w/.-])\/(opt|var\/task)\/[\w/.@-]+/g) ?? [];
  return {
    variables: [...new Set(text.match(/(?<=^variable ).+/gm))],
    hosts: [...new Set(text.match(/(?<=^host ).+/gm))],
    annotations: text.match(/(?<=^annotation ).+/gm) ?? [],
    paths: paths.filter((path) => existsSync(join(root, path))),
  };
}
