import { LiveLambda } from "../lambda/live-code.ts";
import { openStore } from "../store/open.ts";
import type { AwsAccess } from "../system/aws/access.ts";
import { mapConcurrently } from "../system/concurrency.ts";
import { ShipError } from "../system/errors.ts";
import { displayPath } from "../system/files.ts";
import { type Host, report, step } from "../system/progress.ts";
import { plural, quote } from "../system/text.ts";
import { TerraformBinary } from "../terraform/binary.ts";
import { holdsCode, type Resource } from "../terraform/resource.ts";
import { siteOf } from "../terraform/site.ts";
import { readState } from "../terraform/state.ts";
import { otherStack, readTfvars, requireRootModule } from "../terraform/tfvars/file.ts";
import type { Tfvars } from "../terraform/tfvars/text.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { commandLine } from "./shared/command-line.ts";
import { noteDeployment } from "./shared/note-release.ts";
import { findSubjects, type Subject, withoutForeignImages } from "./verify/subjects.ts";
import { judge, type Verdict } from "./verify/verdict.ts";

/** Credentials for Lambda's API, where they are neither the store's nor the environment's. */
export type VerifyOptions = Pick<AwsAccess, "profile" | "roleArn">;

export interface Verification {
  verdicts: Verdict[];
  /** The packages that nothing in the state uses. */
  unused: string[];
  /** The release that is live; undefined if anything differs. */
  release: string | undefined;
}

const CONCURRENT_READS = 16;

/** Compares what Lambda runs with tfvars, and records the deployment if they agree. */
export async function verify(workspace: Workspace, options: VerifyOptions, host: Host): Promise<Verification> {
  requireRootModule(workspace);
  const { artifacts } = requireTfvars(workspace);
  const state = await step(host, "Read state", [], () => readState(new TerraformBinary(workspace.terraform, host)));
  const store = await openStore(workspace.store, host);
  const subjects = await withoutForeignImages(findSubjects(state, artifacts), store, workspace.stack);
  if (subjects.length === 0) throw nothingMatches(workspace, state);

  const verdicts = await inspect(subjects, connectToLambda(workspace, options), commandLine("up", workspace), host);
  const used = new Set(subjects.map(({ use }) => use.name));
  const release = verdicts.every(({ status }) => status === "live")
    ? await noteDeployment(workspace, store, artifacts, host)
    : undefined;
  return { verdicts, unused: [...artifacts.keys()].filter((name) => !used.has(name)), release };
}

/** The store's profile or role may belong to the functions' account, or to one that only holds artifacts. */
export function connectToLambda({ store }: Workspace, { profile, roleArn }: VerifyOptions): LiveLambda {
  if (profile !== undefined || roleArn !== undefined) return new LiveLambda([{ profile, roleArn }]);
  const hasOwnAccess = store.kind === "s3" && (store.profile !== undefined || store.roleArn !== undefined);
  return new LiveLambda(hasOwnAccess ? [{ profile: store.profile, roleArn: store.roleArn }, {}] : [{}]);
}

/** The stack's tfvars, which must be fit to apply. */
function requireTfvars(workspace: Workspace): Tfvars {
  const tfvars = readTfvars(workspace);
  if (tfvars && tfvars.stack !== workspace.stack) throw otherStack(workspace, tfvars);
  if (tfvars && !tfvars.planningOnly) return tfvars;
  throw new ShipError({
    code: "tfvars-missing",
    message: `${displayPath(workspace.output)} ${tfvars ? "is for planning only" : "is missing or damaged"}`,
    fix: `run ${commandLine("build", workspace)}, or ${commandLine("pull", workspace)} for the deployed release`,
  });
}

function inspect(subjects: readonly Subject[], lambda: LiveLambda, up: string, host: Host): Promise<Verdict[]> {
  const addresses = subjects.map(({ address }) => address);
  return step(host, "Verify", addresses, () =>
    mapConcurrently(subjects, CONCURRENT_READS, async (subject) => {
      const { kind, address, arn } = subject;
      const onWait = (): void => report(host, address, "working", "waiting for an update to end");
      const live = await (kind === "layer" ? lambda.readLayer(arn) : lambda.readFunction(arn, onWait));
      const verdict = judge(subject, live, up);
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
    message: `no function or layer in Terraform's state uses a package of ${displayPath(workspace.output)}`,
    detail: `The state of the Terraform workspace ${quote(siteOf(workspace).terraformWorkspace)} in ${quote(displayPath(workspace.terraform.dir))} has ${plural(state.length, "resource")}, and ${others} of them hold other code.`,
    fix:
      others > 0
        ? "take the functions' code from var.lambda_artifacts, and apply"
        : "apply first, or correct --stack, terraform.dir or terraform.workspace",
  });
}
