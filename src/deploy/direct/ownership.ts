// A name says nothing of an account or a stack, so the wrong credentials or config would reach a namesake.

import { accountOf, regionOf } from "../../aws/clients.ts";
import { functionNameOf } from "../../aws/lambda/arn.ts";
import type { ConfiguredFunction } from "../../releases/running/configured.ts";
import { type Deployment, deploymentLog } from "../../store/records/deployments.ts";
import type { Store } from "../../store/store.ts";
import { codeOf, ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import type { Workspace } from "../../workspace/workspace.ts";

/** Looks only at the functions that `last`, the stack's last deployment, does not have. */
export async function requireOwnConfigured(
  all: readonly ConfiguredFunction[],
  last: Deployment | undefined,
  workspace: Workspace,
  store: Store,
): Promise<void> {
  const recorded = last?.functions?.map(({ arn }) => arn) ?? [];
  const fresh = all.filter(({ arn, latest }) => latest && !recorded.includes(arn));
  for (const { arn, address } of fresh.filter((one) => one.address !== one.arn)) {
    const namesake = recorded.find(
      (other) =>
        functionNameOf(other) === functionNameOf(arn) &&
        regionOf(other) === regionOf(arn) &&
        !all.some((one) => one.arn === other),
    );
    if (namesake === undefined) continue;
    throw new ShipError({
      code: "foreign-function",
      message: `these credentials find ${address} in the account ${accountOf(arn)}, but this stack deployed it in ${accountOf(namesake)}`,
      fix: "use that account's credentials; or, if the function has moved, list it by its new ARN",
    });
  }
  const others = fresh.length === 0 ? [] : workspace.stackNames.filter((stack) => stack !== workspace.stack);
  for (const stack of others) {
    const other = workspace.withStack(stack);
    const [theirs] = await deploymentLog(store, destinationOf(other)).latest(1);
    const taken = fresh.find(({ arn }) => theirs?.functions?.some((one) => one.arn === arn) && stillLists(other, arn));
    if (taken === undefined) continue;
    throw new ShipError({
      code: "foreign-function",
      message: `${taken.arn} belongs to the stack ${quote(stack)}, which last deployed it`,
      fix: `use this stack's own account, or put {stack} into the function's name; or add --stack ${stack}`,
    });
  }
}

function stillLists(workspace: Workspace, arn: string): boolean {
  try {
    const names = workspace.packages.flatMap(({ name }) => workspace.functionsOf(name));
    return names.includes(arn) || names.includes(functionNameOf(arn));
  } catch (error) {
    if (codeOf(error) !== "variable-unset") throw error;
    return true;
  }
}
