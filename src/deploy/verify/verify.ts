import { clearDirectUpdates } from "../../build/guard/direct-update.ts";
import { type Goal, isBuiltHere, withPointer } from "../../releases/goal.ts";
import { noteDeployment, noteRelease } from "../../releases/log/record.ts";
import type { LoggedFlags } from "../../releases/log/signature.ts";
import { type Evidence, readEvidence } from "../../releases/running/evidence.ts";
import { CONCURRENT_READS, connectToLambda, type LambdaAccess } from "../../releases/running/observe.ts";
import { ServingReader } from "../../releases/running/serving.ts";
import { openStore } from "../../store/open.ts";
import { readRelease, releaseIdOf } from "../../store/records/releases.ts";
import { readOpenShift, type Shift } from "../../store/records/shifts.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { ShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files/paths.ts";
import { type Host, report, step } from "../../system/progress.ts";
import { plural, quote } from "../../system/text.ts";
import { TerraformBinary } from "../../terraform/binary.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { holdsCode, type Resource } from "../../terraform/resource.ts";
import { readState } from "../../terraform/state.ts";
import { otherStack, readTfvars, requireRootModule } from "../../terraform/tfvars/file.ts";
import type { Tfvars } from "../../terraform/tfvars/text.ts";
import { listingPackages, listsFunctions, withTheirLayers } from "../../workspace/functions.ts";
import type { IgnoredRule } from "../../workspace/ignored-rules.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { ignoredRules, type RuleOptions } from "../check/review.ts";
import { type Inspected, inspectFunction, inspectLayer, toRecord, verdictsOf } from "./inspect.ts";
import type { Inspection } from "./inspection.ts";
import { findMissingBlocks, type MissingBlock } from "./missing-blocks.ts";
import { type FunctionSubject, findConfiguredSubjects, findSubjects, type Subjects } from "./subjects.ts";
import type { Verdict } from "./verdict.ts";

export interface Verification {
  /** What was compared. */
  goal: Goal;
  inspected: Inspected[];
  /** Those of `inspected`, and of their routes. */
  verdicts: Verdict[];
  /** The packages that no function uses. */
  unused: string[];
  /** The release that is live; undefined if anything differs. */
  release: string | undefined;
}

export interface Comparison extends LambdaAccess, RuleOptions {
  goal: Goal;
  /** `up` has no need of it: its own plans have shown that no block is missing. */
  checksBlocks?: boolean;
  /** The functions that the config lists, if the caller has found them. Then no others are judged. */
  configured?: FunctionSubject[] | undefined;
  reader?: ServingReader | undefined;
}

/** Compares what Lambda runs with tfvars and the pointer, and records the deployment if they agree. */
export async function verify(workspace: Workspace, options: LambdaAccess, host: Host): Promise<Verification> {
  requireRootModule(workspace);
  const store = await openStore(workspace.storeSettings(), host, { mayWrite: true });
  const goal = await withPointer(workspace, store, workspace.usesTerraform ? requireTfvars(workspace) : undefined);
  const verification = await compareWithLambda(workspace, store, { ...options, goal, checksBlocks: true }, host);
  await recordIfLive(workspace, store, verification, { isDeliberate: false, flags: options }, host);
  return verification;
}

export async function compareWithLambda(
  workspace: Workspace,
  store: Store,
  options: Comparison,
  host: Host,
): Promise<Verification> {
  const { goal } = options;
  const { artifacts, pinned, unjudged = [] } = goal;
  const ignore = ignoredRules(workspace, options);
  const reader = options.reader ?? new ServingReader(connectToLambda(workspace, options), host);
  const readsState = workspace.usesTerraform && options.configured === undefined;
  const { missingBlocks, layers, ...inState } = readsState
    ? await searchState(workspace, store, { ...options, ignore }, host)
    : NO_STATE;
  const listing = new Map(
    [...artifacts].filter(([name]) => listsFunctions(workspace, name) && !unjudged.includes(name)),
  );
  const configured = options.configured ?? (await findConfiguredSubjects(listing, ignore, { workspace, reader, host }));
  const functions = [...inState.functions, ...configured];
  if (functions.length + layers.length === 0) throw nothingMatches(workspace, inState.state);

  // After a partial rollback, tfvars mixes two releases. Record the mix, so that the suggested command can name it.
  const release = pinned.length > 0 ? await noteRelease(workspace, store, artifacts, host) : releaseIdOf(artifacts);
  // Without an id, these would build, and so replace the release that was chosen or deployed.
  const up = commandLine(isBuiltHere(goal) ? "up" : `up --release ${release}`, workspace);
  const deploy = commandLine(isBuiltHere(goal) ? "deploy" : `deploy --release ${release}`, workspace);
  let onRecord: Promise<Evidence> | undefined;
  const evidence = (): Promise<Evidence> => {
    onRecord ??= readEvidence(workspace, store);
    return onRecord;
  };
  let shifting: Promise<Shift | undefined> | undefined;
  const openShift = (): Promise<Shift | undefined> => {
    shifting ??= readOpenShift(store, destinationOf(workspace));
    return shifting;
  };
  const inspection = {
    workspace,
    store,
    goal,
    release,
    layers,
    missingBlocks,
    ignore,
    reader,
    evidence,
    openShift,
    up,
    deploy,
    host,
  };
  const inspected = await inspectAll({ functions, layers }, inspection);

  const verdicts = inspected.flatMap(verdictsOf);
  // A layer that another repository publishes is judged with the functions that have it.
  const attached = withTheirLayers(
    workspace,
    configured.map(({ use }) => use.name),
  );
  const accounted = new Set([...verdicts.map(({ use }) => use.name), ...attached, ...unjudged]);
  const unused = [...new Set([...artifacts.keys(), ...listingPackages(workspace)])].filter(
    (name) => !accounted.has(name),
  );
  return { goal, inspected, verdicts, unused, release: verdicts.some(({ fault }) => fault) ? undefined : release };
}

type InState = Subjects & { state: readonly Resource[]; missingBlocks: MissingBlock[] };

const NO_STATE: InState = { state: [], functions: [], layers: [], missingBlocks: [] };

async function searchState(
  workspace: Workspace,
  store: Store,
  { goal, checksBlocks, ignore }: Comparison & { ignore: readonly IgnoredRule[] },
  host: Host,
): Promise<InState> {
  const state = await step(host, "Read state", [], () => readState(new TerraformBinary(workspace.terraform, host)));
  const { declarations, ...subjects } = await findSubjects(workspace, store, {
    state,
    artifacts: goal.artifacts,
    ignore,
  });
  const resources = subjects.functions.map(({ use }) => use.resource);
  const missingBlocks = checksBlocks ? await findMissingBlocks(workspace, resources, declarations, host) : [];
  return { ...subjects, state, missingBlocks };
}

export async function recordIfLive(
  workspace: Workspace,
  store: Store,
  { goal, inspected, verdicts, release }: Verification,
  { isDeliberate, flags }: { isDeliberate: boolean; flags: LoggedFlags },
  host: Host,
): Promise<void> {
  if (release === undefined) return;
  clearDirectUpdates(workspace);
  // Code that `dev` put there is live, but nobody has deployed it.
  const isApplied = isDeliberate || verdicts.every(({ use }) => use.digest === use.artifact.digest);
  if (!isApplied && (await readRelease(store, workspace.stack, release))?.dev) return;
  await noteDeployment(workspace, store, { goal, functions: inspected.map(toRecord), isDeliberate, flags }, host);
}

/** The stack's tfvars, which must be fit to apply. */
export function requireTfvars(workspace: Workspace): Tfvars {
  const tfvars = readTfvars(workspace);
  if (tfvars && tfvars.stack !== workspace.stack) throw otherStack(workspace, tfvars);
  if (tfvars && !tfvars.planningOnly) return tfvars;
  throw new ShipError({
    code: "tfvars-missing",
    message: `${displayPath(workspace.tfvarsPath())} ${tfvars ? "is for planning only" : "is missing or damaged"}`,
    fix: `run ${commandLine("build", workspace)}, or ${commandLine("pull", workspace)} for the deployed release`,
  });
}

function inspectAll({ functions, layers }: Subjects, inspection: Inspection): Promise<Inspected[]> {
  const { host } = inspection;
  const addresses = [
    ...functions.flatMap(({ use, routes }) => [
      use.resource.address,
      ...routes.flatMap(({ address }) => address ?? []),
    ]),
    ...layers.map(({ use }) => use.resource.address),
  ];
  const inspectors = [
    ...functions.map((one) => () => inspectFunction(one, inspection)),
    ...layers.map((one) => () => inspectLayer(one, inspection)),
  ];
  return step(host, "Verify", addresses, () =>
    mapConcurrently(inspectors, CONCURRENT_READS, async (inspect) => {
      const inspected = await inspect();
      for (const { address, fault } of verdictsOf(inspected))
        report(host, address, fault ? "failed" : "done", fault?.status ?? "");
      return inspected;
    }),
  );
}

function nothingMatches(workspace: Workspace, state: readonly Resource[]): ShipError {
  if (!workspace.usesTerraform) {
    const fix = `run ${commandLine("deploy", workspace)}, or correct --stack`;
    return new ShipError({ code: "no-deployment", message: "nothing has been deployed to this stack yet", fix });
  }
  const others = state.filter(holdsCode).length;
  return new ShipError({
    code: "no-functions",
    message: `no function or layer in Terraform's state uses a package of ${displayPath(workspace.tfvarsPath())}`,
    detail: `The state of the Terraform workspace ${quote(destinationOf(workspace).terraformWorkspace)} in ${quote(displayPath(workspace.terraform.dir()))} has ${plural(state.length, "resource")}, and ${others} of them hold other code.`,
    fix:
      others > 0
        ? "take the functions' code from var.lambda_artifacts, and apply"
        : "apply first, or correct --stack, terraform.dir or terraform.workspace",
  });
}
