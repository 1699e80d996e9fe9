import type { DeployedFunction } from "../../store/records/deployments.ts";
import type { Release } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { ShipError } from "../../system/errors.ts";
import { type Host, step, warn } from "../../system/progress.ts";
import { listSome } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { digestOfLayer, type Evidence, lastKnownFunctions, readEvidence, recordedFunctions } from "./evidence.ts";
import { digestsOf, liveHashOf, releasesWith } from "./match.ts";
import {
  askConfig,
  askLambda,
  askState,
  connectToLambda,
  type LambdaAccess,
  type LiveFunction,
  type StateFunction,
} from "./observe.ts";

/** A package's code, which the requests to one function reach. */
export interface RunningCode {
  name: string;
  digest: string;
}

interface Seen {
  source: "lambda" | "state";
  code: RunningCode[];
  /** The code of `$LATEST` that no request reaches: its aliases were moved back, or have yet to be moved. */
  bypassed: RunningCode[];
  /** The functions whose code no release has: it was put there by hand. */
  foreign: DeployedFunction[];
}

export type Running =
  | ({ status: "release"; release: Release } & Seen)
  /** No one release has all the code, as after an apply that stopped halfway. */
  | ({ status: "mixed" } & Seen)
  /** No function has a release's code. */
  | ({ status: "nothing" } & Seen)
  | { status: "unknown"; reasons: ShipError[] };

export interface RunningOptions extends LambdaAccess {
  /** Whether `terraform init` may be run to reach the state. */
  mayInit: boolean;
}

/** Asks Lambda about the recorded functions, and reads Terraform's state only if that is not enough. */
export async function learnWhatRuns(
  workspace: Workspace,
  store: Store,
  options: RunningOptions,
  host: Host,
): Promise<{ evidence: Evidence; running: Running }> {
  const evidence = await readEvidence(workspace, store);
  const running = await step(host, "Find what runs", [], () => look(workspace, store, evidence, options, host));
  // `init` selects the workspace that a `cloud` block names.
  if (destinationOf(workspace).terraformWorkspace === evidence.destination.terraformWorkspace)
    return { evidence, running };
  return learnWhatRuns(workspace, store, options, host);
}

async function look(
  workspace: Workspace,
  store: Store,
  evidence: Evidence,
  options: RunningOptions,
  host: Host,
): Promise<Running> {
  if (evidence.releases.size === 0) return { status: "nothing", source: "state", code: [], bypassed: [], foreign: [] };
  const reasons: ShipError[] = [];
  const orReason = <T>(asking: Promise<T>): Promise<T | undefined> =>
    asking.catch((error: unknown) => {
      if (!(error instanceof ShipError) || ["interrupted", "aborted"].includes(error.code)) throw error;
      reasons.push(error);
      return undefined;
    });
  const lambda = connectToLambda(workspace, options);
  const recorded = lastKnownFunctions(evidence);
  const live = recorded.length > 0 ? await orReason(askLambda(lambda, recorded, { current: false }, host)) : undefined;
  const onRecord = live && identify(recognise(live, evidence), evidence);
  // Only the state can tell what these serve, or whether they count.
  const unjudged = [...new Set(live?.flatMap((one) => [...(one.unjudged ?? []), ...(one.references ?? [])]))];
  const isWhole = onRecord?.status === "release" && onRecord.code.length === recorded.length && unjudged.length === 0;
  if (isWhole && rivalsOf(onRecord, evidence).length === 0) return onRecord;

  const lambdaFailed = reasons.length > 0;
  const listings = [
    askState(workspace, store, [...evidence.releases.values()], options, host),
    askConfig(workspace, lambda, evidence, host),
  ];
  const inState = (await orReason(Promise.all(listings)))?.flat();
  if (inState === undefined || (inState.length === 0 && evidence.timeline.events.length > 0)) {
    // If deployments are recorded but the state is empty, the stack may be destroyed, or this may be the wrong state.
    const isOpen = onRecord?.status === "release" && rivalsOf(onRecord, evidence).some((one) => isNew(one, evidence));
    if (!onRecord || isOpen) return { status: "unknown", reasons };
    if (unjudged.length > 0)
      warn(host, "route-unjudged", `without Terraform's state, what ${listSome(unjudged)} serves is not counted`);
    return onRecord;
  }
  const asked = lambdaFailed ? undefined : await orReason(askLambda(lambda, inState, { current: true }, host));
  if (asked) return identify(recognise(asked, evidence, inState), evidence, inState.map(toCode));

  // Terraform may have been killed between changing a function and saving its state.
  if (evidence.timeline.openAttempt) return { status: "unknown", reasons };
  warn(host, "lambda-unread", `going by Terraform's state, since Lambda cannot be asked: ${reasons[0]?.message}`);
  return identify({ source: "state", code: inState.map(toCode), bypassed: [], foreign: [] }, evidence);
}

function toCode({ package: name, digest }: { package: string; digest: string }): RunningCode {
  return { name, digest };
}

function recognise(
  functions: readonly LiveFunction[],
  evidence: Evidence,
  inState: readonly StateFunction[] = [],
): Seen {
  const digests = new Map<string, string>();
  for (const { packages } of evidence.releases.values()) {
    for (const [name, one] of Object.entries(packages)) digests.set(`${name} ${liveHashOf(one)}`, one.digest);
  }
  // Signed code has a hash of its own, which is known from the deployments that were verified, and from the state.
  for (const { package: name, signedHash, digest } of [...recordedFunctions(evidence), ...inState])
    if (signedHash !== undefined && digest !== undefined) digests.set(`${name} ${signedHash}`, digest);
  const seen: Seen = { source: "lambda", code: [], bypassed: [], foreign: [] };
  for (const { arn, package: name, hash, attached, bypassed } of functions) {
    const unreached = digests.get(`${name} ${bypassed}`);
    if (unreached !== undefined) seen.bypassed.push({ name, digest: unreached });
    const isDeleted = hash === undefined && attached !== undefined;
    const digest = isDeleted ? digestOfLayer(attached, evidence) : digests.get(`${name} ${hash}`);
    if (digest !== undefined) seen.code.push({ name, digest });
    else if (hash !== undefined) seen.foreign.push({ arn, package: name });
  }
  return seen;
}

/** For a function that is gone or has foreign code, `applied` says what Terraform last gave it. */
function identify(seen: Seen, { releases, timeline }: Evidence, applied: readonly RunningCode[] = []): Running {
  const standIns = applied.filter(({ name }) => !seen.code.some((one) => one.name === name));
  const code = [...seen.code, ...standIns];
  if (code.length === 0 || seen.code.length + seen.foreign.length === 0) return { status: "nothing", ...seen };
  const digests = digestsOf(code);
  const [release] = digests ? releasesWith(digests, releases.values(), timeline) : [];
  return release ? { status: "release", release, ...seen } : { status: "mixed", ...seen };
}

/**
 * Other releases with the same code in these functions. One of them may be running, with a function that we did not
 * ask.
 */
function rivalsOf({ release, code }: Seen & { release: Release }, { releases, timeline }: Evidence): Release[] {
  return releasesWith(digestsOf(code) ?? {}, releases.values(), timeline).filter(({ id }) => id !== release.id);
}

/** Whether the release was built, attempted or gone back to since the last deployment. */
export function isNew({ id, time }: Release, { timeline }: Evidence): boolean {
  const [last] = timeline.deployments;
  if (last === undefined) return true;
  const isNamed = timeline.since(last).some((event) => (event.kind === "rollback" ? event.to : event.release) === id);
  return id !== last.release && (time > last.time || isNamed);
}
