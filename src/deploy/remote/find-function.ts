// Which deployed function a package's name stands for.

import { functionNameOf, isLayer } from "../../aws/lambda/arn.ts";
import type { FunctionSettings } from "../../aws/lambda/live-code.ts";
import { findConfigured } from "../../releases/running/configured.ts";
import { askState, connectToLambda, type LambdaAccess } from "../../releases/running/observe.ts";
import { ServingReader } from "../../releases/running/serving.ts";
import { openStore } from "../../store/open.ts";
import { deploymentLog } from "../../store/records/deployments.ts";
import { listReleases } from "../../store/records/releases.ts";
import { codeOf, messageOf, ShipError } from "../../system/errors.ts";
import { type Host, step, warn } from "../../system/progress.ts";
import { quote } from "../../system/text.ts";
import { TerraformBinary } from "../../terraform/binary.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { findPackageUses } from "../../terraform/package-use.ts";
import { textOf } from "../../terraform/resource.ts";
import { readState } from "../../terraform/state.ts";
import { readTfvars, requireRootModule } from "../../terraform/tfvars/file.ts";
import { listsFunctions } from "../../workspace/functions.ts";
import { selectPackage } from "../../workspace/packages.ts";
import type { Workspace } from "../../workspace/workspace.ts";

export interface FunctionChoice extends LambdaAccess {
  /** The package. */
  name: string;
  /** Where several functions use the package: one's name, ARN or Terraform address. */
  function?: string | undefined;
  /** A version or an alias. */
  qualifier?: string | undefined;
}

interface Candidate {
  arn: string;
  address?: string | undefined;
}

/** Enough to recognise an image, which has no key that names its package. */
const RELEASES_COMPARED = 20;

export async function findFunction(
  workspace: Workspace,
  choice: FunctionChoice,
  host: Host,
): Promise<FunctionSettings> {
  const { name } = selectPackage(workspace, choice.name);
  const lambda = connectToLambda(workspace, choice);
  const all = await step(host, "Find the function", [], async () => {
    if (!listsFunctions(workspace, name))
      return usersInState(workspace, name, host).catch((error: unknown) => usersOnRecord(workspace, name, error, host));
    const configured = await findConfigured([name], { workspace, reader: new ServingReader(lambda, host), host });
    return configured.filter(({ latest }) => latest !== undefined);
  });
  const { arn } = choose(all, name, choice.function, workspace);
  const qualified = choice.qualifier === undefined ? arn : `${arn}:${choice.qualifier}`;
  const settings = await lambda.readSettings(qualified);
  if (settings) return settings;
  throw new ShipError({
    code: "function-missing",
    message: `Lambda has no ${qualified}`,
    fix: choice.qualifier ? "correct --qualifier" : `run ${commandLine("up", workspace)}, which creates it again`,
  });
}

async function usersInState(workspace: Workspace, name: string, host: Host): Promise<Candidate[]> {
  if (!workspace.usesTerraform) return [];
  requireRootModule(workspace);
  const tfvars = readTfvars(workspace);
  if (tfvars?.stack === workspace.stack && tfvars.artifacts.has(name)) {
    const uses = findPackageUses(await readState(new TerraformBinary(workspace.terraform, host)), tfvars.artifacts);
    return uses.flatMap(({ resource, name: used }) => {
      const arn = textOf(resource, "arn");
      return used === name && arn !== undefined ? { arn, address: resource.address } : [];
    });
  }
  const store = await openStore(workspace.storeSettings(), host);
  const releases = await listReleases(store, workspace.stack, RELEASES_COMPARED);
  return (await askState(workspace, store, releases, { mayInit: true }, host)).filter((one) => one.package === name);
}

/** For a machine without Terraform, or without access to the state. */
async function usersOnRecord(workspace: Workspace, name: string, failure: unknown, host: Host): Promise<Candidate[]> {
  if (!(failure instanceof ShipError) || ["interrupted", "aborted"].includes(codeOf(failure) ?? "")) throw failure;
  const store = await openStore(workspace.storeSettings(), host);
  const [last] = await deploymentLog(store, destinationOf(workspace)).latest(1);
  const users = last?.functions?.filter((one) => one.package === name) ?? [];
  if (users.length === 0) throw failure;
  warn(host, "state-unread", `going by the last deployment, since the state cannot be read: ${messageOf(failure)}`);
  return users;
}

function choose(
  users: readonly Candidate[],
  name: string,
  wanted: string | undefined,
  workspace: Workspace,
): Candidate {
  const functions = users.filter(({ arn }) => !isLayer(arn));
  if (functions.length === 0) {
    throw new ShipError({
      code: "no-functions",
      message: users.length > 0 ? `${quote(name)} is a layer` : `no deployed function uses the package ${quote(name)}`,
      fix: users.length > 0 ? "name a function's package" : `run ${commandLine("up", workspace)}, or correct --stack`,
    });
  }
  const namesOf = ({ arn, address }: Candidate): string[] => [...new Set([functionNameOf(arn), address ?? arn, arn])];
  const chosen = wanted === undefined ? functions : functions.filter((one) => namesOf(one).includes(wanted));
  if (chosen.length === 1) return chosen[0] as Candidate;
  throw new ShipError({
    code: "function-ambiguous",
    message:
      chosen.length === 0
        ? `no function ${quote(wanted ?? "")} uses the package ${quote(name)}`
        : `${chosen.length} functions use the package ${quote(name)}`,
    detail: functions.map((one) => namesOf(one).join("   ")).join("\n"),
    fix: "choose one with --function, by its name, address or ARN",
  });
}
