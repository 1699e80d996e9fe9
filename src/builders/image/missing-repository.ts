import { join } from "node:path";
import { ShipError } from "../../system/errors.ts";
import { isFolder } from "../../system/files/lookup.ts";
import { displayPath } from "../../system/files/paths.ts";
import { quote, shellWord } from "../../system/text.ts";
import { type HclBlock, parseHcl } from "../../terraform/hcl/syntax/parse.ts";
import { filesOfModule, localModuleFolder } from "../../terraform/modules.ts";
import { commandLine, targetedApplyCommand } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";

interface Declaration {
  address: string;
  /** Undefined if it is computed. */
  name: string | undefined;
}

const SOME_KEY = '["KEY"]';

/** Terraform needs the image, and the image needs Terraform's repository. So the fix applies the repository alone. */
export async function repositoryMissing(name: string, workspace: Workspace): Promise<ShipError> {
  const declared = await findRepositories(workspace.terraform.dir(), []).catch(() => []);
  const named = declared.filter((one) => one.name === name);
  const addresses = (named.length > 0 ? named : declared.filter((one) => one.name === undefined)).map(
    ({ address }) => address,
  );
  // The root module has a variable without a default, which this file fills.
  const varFile = join(workspace.stateDir, "repository.tfvars.json");
  const preview = commandLine(`preview --var-file ${shellWord(displayPath(varFile))}`, workspace);
  const apply = addresses.length > 0 ? targetedApplyCommand(workspace, addresses, varFile) : undefined;
  const key = addresses.some((address) => address.includes(SOME_KEY)) ? ", with the module's key in place of KEY" : "";
  return new ShipError({
    code: "repository-missing",
    message: `ECR has no repository ${quote(name)}`,
    fix: apply
      ? `create it${key}, and run this again: ${preview} && ${apply}`
      : `correct its name, apply the Terraform that declares it, or add an aws_ecr_repository to the root module and run this again for the command that creates it`,
  });
}

async function findRepositories(dir: string, callers: readonly string[]): Promise<Declaration[]> {
  if (callers.includes(dir) || !isFolder(dir)) return [];
  const found: Declaration[] = [];
  for (const { path } of filesOfModule(dir).filter(({ isJson, isOverride }) => !isJson && !isOverride)) {
    for (const block of (await parseHcl(path)).blocks) {
      if (block.type === "module") found.push(...(await findInCall(block, dir, callers)));
      else if (block.type === "resource" && block.labels[0] === "aws_ecr_repository")
        found.push({ address: block.labels.join("."), name: literalOf(block, "name") });
    }
  }
  return found;
}

async function findInCall(call: HclBlock, dir: string, callers: readonly string[]): Promise<Declaration[]> {
  const address = `module.${call.labels[0]}`;
  const source = literalOf(call, "source") ?? "";
  if (/terraform-aws-modules\/(terraform-aws-)?ecr\b/.test(source))
    return [{ address, name: literalOf(call, "repository_name") }];
  const folder = localModuleFolder(dir, source);
  const instance = call.attributes.has("for_each") ? SOME_KEY : call.attributes.has("count") ? "[0]" : "";
  const inside = folder ? await findRepositories(folder, [...callers, dir]) : [];
  return inside.map((one) => ({ ...one, address: `${address}${instance}.${one.address}` }));
}

function literalOf(block: HclBlock, attribute: string): string | undefined {
  return /^"([^"$%]*)"$/.exec(block.attributes.get(attribute)?.value.text ?? "")?.[1];
}
