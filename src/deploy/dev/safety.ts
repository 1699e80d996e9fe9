// What keeps `dev` away from functions that it must not change.

import { accountOf } from "../../aws/clients.ts";
import { type Deployment, deploymentLog, listDeployedWorkspaces } from "../../store/records/deployments.ts";
import type { Store } from "../../store/store.ts";
import { ShipError } from "../../system/errors.ts";
import { listSome, quote } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";

export function requireDevStack(workspace: Workspace): void {
  if (workspace.allowsDev) return;
  const { stack, stackNames } = workspace;
  const others = stackNames.filter((name) => workspace.withStack(name).allowsDev);
  const where = stack === null ? "at the top of the config" : `under stacks.${stack}`;
  throw new ShipError({
    code: "not-a-dev-stack",
    message: `dev changes code without a plan, and ${describe(stack)} does not allow that`,
    fix:
      others.length > 0
        ? `choose ${listSome(others.map(quote))} with --stack`
        : `if nobody relies on its functions, set dev: true ${where}`,
  });
}

/** A root module may have been initialised for another stack's backend, or have its Terraform workspace selected. */
export async function requireOwnFunctions(workspace: Workspace, store: Store, arns: readonly string[]): Promise<void> {
  const [own] = await deploymentLog(store, destinationOf(workspace)).latest(1);
  const isOnRecord = (arn: string): boolean => own?.functions?.some((one) => one.arn === arn) ?? false;
  const refuse = (message: string): ShipError =>
    new ShipError({
      code: "foreign-function",
      message,
      fix: workspace.usesTerraform
        ? `check the root module's backend and Terraform workspace; if they are right, run ${commandLine("up", workspace)} once`
        : "check the credentials, and that the functions' names have {stack}",
    });

  const source = workspace.usesTerraform ? "the state has" : "the config names";
  const accounts = new Set(own?.functions?.map(({ arn }) => accountOf(arn)));
  const elsewhere = arns.find((arn) => accounts.size > 0 && !accounts.has(accountOf(arn)));
  if (elsewhere !== undefined)
    throw refuse(`${source} ${elsewhere}, but this stack was deployed to the account ${listSome([...accounts])}`);

  const others = [null, ...workspace.stackNames].filter((stack) => !workspace.withStack(stack).allowsDev);
  const deployments = await Promise.all(others.map((stack) => lastDeployments(store, stack)));
  for (const [index, stack] of others.entries()) {
    for (const { functions = [], time } of deployments[index] ?? []) {
      const taken = functions.find(({ arn }) => arns.includes(arn) && !(isOnRecord(arn) && (own?.time ?? "") > time));
      if (taken) throw refuse(`${source} ${taken.arn}, which ${describe(stack)} deployed`);
    }
  }
}

async function lastDeployments(store: Store, stack: string | null): Promise<Deployment[]> {
  const names = await listDeployedWorkspaces(store, stack);
  const logs = names.map((terraformWorkspace) => deploymentLog(store, { stack, terraformWorkspace }).latest(1));
  return (await Promise.all(logs)).flat();
}

function describe(stack: string | null): string {
  return stack === null ? "the config's top level" : `the stack ${quote(stack)}`;
}
