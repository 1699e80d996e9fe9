import { unlessUnreadable } from "../../store/records/record.ts";
import { type Release, releasedPackages, releaseIdOf } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { ShipError } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { readOwnTfvars } from "../../terraform/tfvars/file.ts";
import { selectPackages } from "../../workspace/packages.ts";
import { sourceOf } from "../../workspace/stack-source.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { LoggedFlags } from "../log/signature.ts";
import { Timeline } from "../log/timeline.ts";
import type { RollbackChoice } from "../log/withdrawal.ts";
import { requireAdmitted } from "../protection.ts";
import type { Evidence } from "../running/evidence.ts";
import { learnWhatRuns, type Running } from "../running/running.ts";
import { confirmArtifacts } from "./confirm.ts";
import type { ChoiceOptions } from "./current.ts";
import { noRunningRelease, retryOf } from "./errors.ts";
import { findRelease } from "./find.ts";
import { packagesInService, pick } from "./in-service.ts";
import { keepOtherEntries, warnOfKept } from "./kept-entries.ts";
import { artifactsOf, type Choice, readLastDeployment } from "./pin.ts";
import { previousRelease } from "./previous.ts";
import { requireOwnReleases } from "./repository.ts";

export interface RollbackOptions extends ChoiceOptions, LoggedFlags {
  only?: readonly string[] | undefined;
  /** Whether the result is applied at once. Then code that was built but never deployed must stay out of it. */
  apply?: boolean | undefined;
}

export type Rollback = RollbackChoice & Choice;

type Found = Pick<RollbackChoice, "evidence" | "running" | "target">;

/** Decides what a rollback goes back to, and confirms that it still exists. Changes nothing. */
export async function chooseRollback(
  workspace: Workspace,
  store: Store,
  options: RollbackOptions,
  host: Host,
): Promise<Rollback> {
  const only = options.only && selectPackages(workspace, options.only).map(({ name }) => name);
  const found = await findTarget(workspace, store, { ...options, only }, host);
  const { target } = found;
  const restored = pick(target.packages, only ?? Object.keys(target.packages));
  requireAll(workspace, target, only ?? []);

  const tfvars = readOwnTfvars(workspace);
  const inService = packagesInService(found.running, found.evidence);
  const keepsTfvars = only !== undefined && tfvars !== undefined && !options.apply && !sourceOf(workspace);
  // A package that the release lacks stays as it runs. Dropping its entry would fail the plan, or destroy its function.
  const staying = keepsTfvars
    ? {}
    : pick(
        inService,
        workspace.packages.map(({ name }) => name),
      );
  const chosen = await confirmArtifacts(
    workspace,
    store,
    { id: target.id, packages: { ...staying, ...restored } },
    host,
  );
  const kept = await keepOtherEntries(workspace, store, chosen);
  const artifacts = artifactsOf({ chosen, kept });

  const others = [...artifacts.keys()].filter((name) => !Object.hasOwn(restored, name));
  if (only === undefined) warnOfKept(target.id, others, host);
  else if (tfvars === undefined && Object.keys(inService).length === 0) throw nothingToMixWith(workspace);
  const undeployed = [...kept].filter(([name, { digest }]) => (inService[name]?.digest ?? digest) !== digest);
  if (undeployed.length > 0) {
    const names = listSome(undeployed.map(([name]) => quote(name)));
    const pull = commandLine("pull", workspace);
    warn(
      host,
      "undeployed-code",
      `tfvars also holds code of ${names} that does not run; to leave it out, first run ${pull}`,
    );
  }
  const replaced = tfvars && { id: releaseIdOf(tfvars.artifacts), packages: releasedPackages(tfvars.artifacts) };
  const pinnedAfter = await readLastDeployment(workspace, store, host);
  return { ...found, chosen, kept, pinnedAfter, artifacts, only, replaced, flags: options };
}

async function findTarget(workspace: Workspace, store: Store, options: RollbackOptions, host: Host): Promise<Found> {
  const { id, only, apply = false } = options;
  if (id !== undefined) {
    const target = await findRelease(workspace, store, id);
    await requireOwnReleases(workspace, store, [target], options);
    await requireAdmitted(target, workspace, store);
    // This only decides which code is recorded as rolled back, so a failure here must not stop the rollback.
    const learned = await unlessUnreadable(host, "find what runs", () =>
      learnWhatRuns(workspace, store, { ...options, mayInit: apply }, host),
    );
    return { target, ...(learned ?? withoutEvidence(workspace)) };
  }
  const learned = await learnWhatRuns(workspace, store, { ...options, mayInit: true }, host);
  const { evidence, running } = learned;
  const retry = retryOf(
    ["rollback", only && `--only ${only.join(",")}`, apply && "--apply"].filter(Boolean).join(" "),
    workspace,
  );
  await requireOwnReleases(workspace, store, evidence.releases.values(), options);
  if (running.status === "unknown" || (running.status === "nothing" && running.foreign.length === 0))
    throw await noRunningRelease(workspace, store, learned, retry);
  return { ...learned, target: previousRelease(store, evidence, running, { only, retry }) };
}

function withoutEvidence(workspace: Workspace): { evidence: Evidence; running: Running } {
  const evidence = { destination: destinationOf(workspace), releases: new Map(), timeline: new Timeline([]) };
  return { evidence, running: { status: "unknown", reasons: [] } };
}

function requireAll(workspace: Workspace, target: Release, names: readonly string[]): void {
  const absent = names.filter((name) => !Object.hasOwn(target.packages, name));
  if (absent.length === 0) return;
  throw new ShipError({
    code: "package-unknown",
    message: `release ${target.id} has no package ${listSome(absent.map(quote))}`,
    fix: `choose another release from ${commandLine("history", workspace)}`,
  });
}

function nothingToMixWith(workspace: Workspace): ShipError {
  return new ShipError({
    code: "no-deployment",
    message: "--only keeps the other packages as they are, but there is neither a tfvars file nor a deployment",
    fix: `first run ${commandLine("pull ID", workspace)} with the release that runs`,
  });
}
