import type { LiveLambda } from "../../aws/lambda/live-code.ts";
import { noteDeployment, noteRelease } from "../../releases/log/record.ts";
import { CONCURRENT_READS, connectToLambda, type LambdaAccess } from "../../releases/running/observe.ts";
import { readSignedHash } from "../../releases/running/signed-code.ts";
import { openStore } from "../../store/open.ts";
import { readRelease, releaseIdOf } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { ShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files/paths.ts";
import { type Host, report, step, warn } from "../../system/progress.ts";
import { plural, quote } from "../../system/text.ts";
import { TerraformBinary } from "../../terraform/binary.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { holdsCode, type Resource } from "../../terraform/resource.ts";
import { readState } from "../../terraform/state.ts";
import { otherStack, readTfvars, requireRootModule } from "../../terraform/tfvars/file.ts";
import type { Tfvars } from "../../terraform/tfvars/text.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { Declarations } from "./declarations.ts";
import { findMissingBlocks, type MissingBlock } from "./missing-blocks.ts";
import { describeShare, readRouting } from "./routing.ts";
import { findSubjects, type Subject, withoutForeignImages } from "./subjects.ts";
import { judge, type Verdict } from "./verdict.ts";

export interface Verification {
  /** What was compared. */
  tfvars: Tfvars;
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
  const verification = await compareWithLambda(workspace, store, { ...options, checksBlocks: true }, host);
  await recordIfLive(workspace, store, verification, { isDeliberate: false }, host);
  return verification;
}

/** `up` has no need of `checksBlocks`: its own plans have shown that no block is missing. */
export async function compareWithLambda(
  workspace: Workspace,
  store: Store,
  options: LambdaAccess & { checksBlocks?: boolean },
  host: Host,
): Promise<Verification> {
  const tfvars = requireTfvars(workspace);
  const { artifacts, pinned } = tfvars;
  const state = await step(host, "Read state", [], () => readState(new TerraformBinary(workspace.terraform, host)));
  const declarations = await Declarations.load(state, workspace.terraform.dir());
  const subjects = await withoutForeignImages(findSubjects(state, artifacts, declarations), store, workspace.stack);
  if (subjects.length === 0) throw nothingMatches(workspace, state);

  // After a partial rollback, tfvars mixes two releases. Record the mix, so that the suggested command can name it.
  const id = pinned.length > 0 ? await noteRelease(workspace, store, artifacts, host) : releaseIdOf(artifacts);
  // A plain `up` would build, and so replace the release that pull, rollback or promote chose.
  const up = commandLine(pinned.length > 0 ? `up --release ${id}` : "up", workspace);
  const functions = subjects.flatMap(({ kind, use }) => (kind === "function" ? use.resource : []));
  const missing = options.checksBlocks ? await findMissingBlocks(workspace, functions, declarations, host) : [];
  const verdicts = await inspect(
    subjects,
    { workspace, lambda: connectToLambda(workspace, options), missing, up },
    host,
  );
  const used = new Set(subjects.map(({ use }) => use.name));
  const release = verdicts.every(({ status }) => status === "live") ? id : undefined;
  return { tfvars, verdicts, unused: [...artifacts.keys()].filter((name) => !used.has(name)), release };
}

export async function recordIfLive(
  workspace: Workspace,
  store: Store,
  verification: Verification,
  { isDeliberate }: { isDeliberate: boolean },
  host: Host,
): Promise<void> {
  const { tfvars, verdicts, release } = verification;
  const functions = verdicts
    .filter(({ kind }) => kind !== "alias")
    .map(({ arn, use, expected }) => ({ arn, package: use.name, ...(use.isSigned && { signedHash: expected }) }));
  if (release === undefined) return;
  // Code that `dev` put there is live, but nobody has deployed it.
  const isApplied = isDeliberate || verdicts.every(({ use }) => use.digest === use.artifact.digest);
  if (!isApplied && (await readRelease(store, workspace.stack, release))?.dev) return;
  await noteDeployment(workspace, store, { tfvars, functions, isDeliberate }, host);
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

interface Inspection {
  workspace: Workspace;
  lambda: LiveLambda;
  missing: readonly MissingBlock[];
  up: string;
}

function inspect(
  subjects: readonly Subject[],
  { workspace, lambda, missing, up }: Inspection,
  host: Host,
): Promise<Verdict[]> {
  const addresses = subjects.map(({ address }) => address);
  return step(host, "Verify", addresses, () =>
    mapConcurrently(subjects, CONCURRENT_READS, async (subject) => {
      const { kind, address, arn, use } = subject;
      const onWait = (): void => report(host, address, "working", "waiting for an update to end");
      const live = await (kind === "layer" ? lambda.readLayer(arn) : lambda.readFunction(arn, onWait));
      const { artifact } = use;
      const expected =
        (await readSignedHash(workspace, use)) ?? (artifact.kind === "image" ? artifact.digest : artifact.hash);
      const routing = kind === "alias" && live ? await readRouting(lambda, subject, live, expected) : undefined;
      const missingBlocks = missing.filter((one) => one.address === address).map(({ block }) => block);
      const verdict = judge(subject, { expected, live, routing, missingBlocks }, up);
      if (verdict.status === "live" && routing && routing.otherShare > 0)
        warn(host, "alias-routing", `${address}: ${describeShare(routing)}, which its configuration allows`);
      if (verdict.status === "live") report(host, address, "done", "");
      else report(host, address, "failed", verdict.status);
      return verdict;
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
