import { clearDirectUpdates } from "../../build/guard/direct-update.ts";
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
import type { Workspace } from "../../workspace/workspace.ts";
import { ignoredRules, type RuleOptions } from "../check/review.ts";
import { type Inspected, inspectFunction, inspectLayer, toRecord, verdictsOf } from "./inspect.ts";
import type { Inspection } from "./inspection.ts";
import { findMissingBlocks } from "./missing-blocks.ts";
import { findSubjects, type Subjects } from "./subjects.ts";
import type { Verdict } from "./verdict.ts";

export interface Verification {
  /** What was compared. */
  tfvars: Tfvars;
  inspected: Inspected[];
  /** Those of `inspected`, and of their routes. */
  verdicts: Verdict[];
  /** The packages that nothing in the state uses. */
  unused: string[];
  /** The release that is live; undefined if anything differs. */
  release: string | undefined;
}

/** Compares what Lambda runs with tfvars, and records the deployment if they agree. */
export async function verify(workspace: Workspace, options: LambdaAccess, host: Host): Promise<Verification> {
  requireRootModule(workspace);
  const store = await openStore(workspace.storeSettings(), host, { mayWrite: true });
  const tfvars = requireTfvars(workspace);
  const verification = await compareWithLambda(workspace, store, { ...options, tfvars, checksBlocks: true }, host);
  await recordIfLive(workspace, store, verification, { isDeliberate: false, flags: options }, host);
  return verification;
}

/** `up` has no need of `checksBlocks`: its own plans have shown that no block is missing. */
export async function compareWithLambda(
  workspace: Workspace,
  store: Store,
  options: LambdaAccess & RuleOptions & { tfvars: Tfvars; checksBlocks?: boolean },
  host: Host,
): Promise<Verification> {
  const { tfvars } = options;
  const { artifacts, pinned } = tfvars;
  const ignore = ignoredRules(workspace, options);
  const state = await step(host, "Read state", [], () => readState(new TerraformBinary(workspace.terraform, host)));
  const subjects = await findSubjects(workspace, store, { state, artifacts, ignore });
  const { functions, layers, declarations } = subjects;
  if (functions.length + layers.length === 0) throw nothingMatches(workspace, state);

  // After a partial rollback, tfvars mixes two releases. Record the mix, so that the suggested command can name it.
  const release = pinned.length > 0 ? await noteRelease(workspace, store, artifacts, host) : releaseIdOf(artifacts);
  // A plain `up` would build, and so replace the release that pull, rollback or promote chose.
  const up = commandLine(pinned.length > 0 ? `up --release ${release}` : "up", workspace);
  const resources = functions.map(({ use }) => use.resource);
  const missingBlocks = options.checksBlocks ? await findMissingBlocks(workspace, resources, declarations, host) : [];
  const reader = new ServingReader(connectToLambda(workspace, options), host);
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
    tfvars,
    release,
    layers,
    missingBlocks,
    ignore,
    reader,
    evidence,
    openShift,
    up,
    host,
  };
  const inspected = await inspectAll(subjects, inspection);

  const verdicts = inspected.flatMap(verdictsOf);
  const unused = [...artifacts.keys()].filter((name) => !verdicts.some(({ use }) => use.name === name));
  return { tfvars, inspected, verdicts, unused, release: verdicts.some(({ fault }) => fault) ? undefined : release };
}

export async function recordIfLive(
  workspace: Workspace,
  store: Store,
  { tfvars, inspected, verdicts, release }: Verification,
  { isDeliberate, flags }: { isDeliberate: boolean; flags: LoggedFlags },
  host: Host,
): Promise<void> {
  if (release === undefined) return;
  clearDirectUpdates(workspace);
  // Code that `dev` put there is live, but nobody has deployed it.
  const isApplied = isDeliberate || verdicts.every(({ use }) => use.digest === use.artifact.digest);
  if (!isApplied && (await readRelease(store, workspace.stack, release))?.dev) return;
  await noteDeployment(workspace, store, { tfvars, functions: inspected.map(toRecord), isDeliberate, flags }, host);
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
