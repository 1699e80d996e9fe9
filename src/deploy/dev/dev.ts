import { mayPassByItself } from "../../aws/failures.ts";
import { BuildError } from "../../build/pipeline/failures.ts";
import type { LambdaAccess } from "../../releases/running/observe.ts";
import { throwIfAborted } from "../../system/abort.ts";
import { ShipError } from "../../system/errors.ts";
import type { Host } from "../../system/progress.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { LogEvent } from "../remote/log-event.ts";
import { BuildOutputs } from "./build-outputs.ts";
import { LogFollowers } from "./followers.ts";
import type { DevFunction, DevUpdate } from "./reports.ts";
import { type Round, Session } from "./session.ts";
import { Watcher } from "./watcher.ts";

export interface DevRequest extends LambdaAccess {
  only?: readonly string[] | undefined;
  once?: boolean | undefined;
  onUpdate?: ((update: DevUpdate) => void) | undefined;
  onFailure?: ((error: ShipError) => void) | undefined;
  onLog?: ((event: LogEvent) => void) | undefined;
}

const RETRY_AFTER_MS = 3_000;

/** Updates the functions' code, and then again after each edit. Without `once`, it ends only when it is aborted. */
export async function dev(load: (host: Host) => Workspace, request: DevRequest, host: Host): Promise<DevFunction[]> {
  const session = new Session(load, request, host);
  const first = await session.run(undefined, host);
  const fatal = first.failures.find((error) => request.once || !(error instanceof BuildError));
  if (fatal) throw fatal;
  if (request.once) return session.functions();

  const quiet = withoutRepeats(host);
  const watcher = new Watcher(session.inputs, quiet);
  const followers = request.onLog && new LogFollowers(request.onLog, quiet);
  const outputs = new BuildOutputs(quiet);
  try {
    let failure: string | undefined;
    for (let round: Round = first; ; ) {
      failure = reportFailures(round, failure, request);
      followers?.follow(session.watchedFunctions(), round.updated);
      await watcher.watch(round.startedMs);
      if (round === first) host.notify({ type: "text", text: "Watching for edits. Ctrl-C ends it." });
      if (round.ranCommands) watcher.drop(outputs.among(watcher.changesSince(round.startedMs)));
      const mayPass = round.failures.some(mayPassByItself);
      const changes = await watcher.next(mayPass ? RETRY_AFTER_MS : undefined);
      round = await session.run(changes, quiet);
    }
  } finally {
    await Promise.all([watcher.close(), followers?.stop()]);
  }
}

/** A retry that fails in the same way is not reported again. Returns what to compare the next round with. */
function reportFailures(round: Round, previous: string | undefined, { onFailure }: DevRequest): string | undefined {
  throwIfAborted();
  const summary = round.failures.map(({ code, message }) => `${code} ${message}`).join("\n");
  if (!round.isRetry || summary !== previous) for (const error of round.failures) onFailure?.(ShipError.from(error));
  return summary;
}

/** After the first build, progress is noise, and so is a warning that has been given. */
function withoutRepeats(host: Host): Host {
  const said = new Set<string>();
  return {
    notify: (event) => {
      const text = event.type === "warning" ? event.message : event.type === "text" ? event.text : undefined;
      if (event.type === "stopping" || (text !== undefined && !said.has(text))) host.notify(event);
      if (text !== undefined) said.add(text);
    },
  };
}
