import { codeOf } from "../../system/errors.ts";
import { type Host, step, warn } from "../../system/progress.ts";
import { listSome } from "../../system/text.ts";
import { TERRAFORM_FAILED, TerraformBinary } from "../../terraform/binary.ts";
import type { Declarations } from "../../terraform/configuration/declarations.ts";
import { tfvarsArguments } from "../../terraform/plan/arguments.ts";
import { makePlan, withPlanFile } from "../../terraform/plan/plan-files.ts";
import type { Resource } from "../../terraform/resource.ts";
import { isIgnored } from "../../workspace/ignored-rules.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { FRAGILE_BLOCKS, isFilled, plansBlock } from "../check/dropped-blocks.ts";

export interface MissingBlock {
  address: string;
  block: string;
}

/** The blocks that an apply left out of these functions, although their configuration declares them. */
export async function findMissingBlocks(
  workspace: Workspace,
  functions: readonly Resource[],
  declarations: Declarations,
  host: Host,
): Promise<MissingBlock[]> {
  const absent = functions
    .filter(({ address }) => !isIgnored(workspace.ignoredRules, "unknown-block", address))
    .flatMap((lambda) =>
      FRAGILE_BLOCKS.filter((block) => !isFilled(lambda.values[block])).map((block) => ({
        address: lambda.address,
        block,
        isDeclared: declarations.hasBlock(lambda, block),
      })),
    );
  const undecided = absent.filter(({ isDeclared }) => isDeclared === "unknown");
  const planned = undecided.length === 0 ? [] : await keepPlanned(workspace, undecided, host);
  return [...absent.filter(({ isDeclared }) => isDeclared === true), ...planned];
}

/** The apply has created the values that the block needed, so a new plan shows the block. */
async function keepPlanned(workspace: Workspace, blocks: readonly MissingBlock[], host: Host): Promise<MissingBlock[]> {
  const terraform = new TerraformBinary(workspace.terraform, host);
  const args = [...tfvarsArguments(workspace), "-refresh=false", "-lock=false"];
  try {
    const { plan } = await step(host, "Look for blocks that were left out", [], () =>
      withPlanFile((file) => makePlan(terraform, file, args)),
    );
    return blocks.filter(({ address, block }) => {
      const resource = plan.at(address);
      return resource !== undefined && plansBlock(resource, block);
    });
  } catch (error) {
    if (codeOf(error) !== TERRAFORM_FAILED) throw error;
    const names = listSome(blocks.map(({ address, block }) => `the ${block} of ${address}`));
    warn(
      host,
      "block-unconfirmed",
      `only a plan can tell whether ${names} was left out, and ${terraform.name} cannot plan here\n  fix: give it its variables, in terraform.varFiles or as TF_VAR_*`,
    );
    return [];
  }
}
