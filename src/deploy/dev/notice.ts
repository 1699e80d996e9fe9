import { functionNameOf, LATEST, qualifierOf } from "../../aws/lambda/arn.ts";
import { isConfigured } from "../../releases/running/configured.ts";
import { routesInState } from "../../releases/running/routes.ts";
import { listSome, quote } from "../../system/text.ts";
import type { Declarations } from "../../terraform/configuration/declarations.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import { FUNCTION, type Resource, textOf } from "../../terraform/resource.ts";
import { trafficOf } from "../../workspace/traffic.ts";
import type { Workspace } from "../../workspace/workspace.ts";

interface Notice {
  workspace: Workspace;
  /** The packages. */
  names: readonly string[];
  uses: readonly PackageUse[];
  state: readonly Resource[];
  declarations: Declarations;
}

/** What the user is told before the first update: which functions will change, and what `dev` will not do for them. */
export function describeTargets({ workspace, names, uses, state, declarations }: Notice): string {
  const up = commandLine("up", workspace);
  const functions = uses.filter(({ resource, isSigned }) => resource.type === FUNCTION && !isSigned);
  const width = Math.max(0, ...functions.map(({ name }) => name.length));
  const lines = functions.map(({ name, resource }) => `  ${name.padEnd(width)}   ${arnOf(resource)}`);
  if (lines.length > 0) lines.unshift("dev will replace the code of:");

  for (const use of functions) {
    const { resource } = use;
    const served = routesInState(resource, { state, declarations, ignore: [] })
      .routes.filter(({ applied }) => applied !== LATEST)
      .map(({ kind, arn, address }) => (kind === "alias" ? `the alias ${qualifierOf(arn)}` : `${address}`));
    const shifted = isConfigured(use) ? trafficOf(workspace, use.name)?.alias : undefined;
    if (shifted) served.push(`the alias ${shifted}`);
    if (served.length > 0)
      lines.push(`${nameOf(resource)} is reached through ${listSome(served)}, which keeps its code: call $LATEST.`);
  }
  const blind = functions.filter((use) => hidesDrift(use, declarations));
  if (blind.length > 0) {
    const list = listSome(blind.map(({ resource }) => nameOf(resource)));
    lines.push(`Deploy with ${up} afterwards: without code_sha256, a plain apply can leave dev's code in ${list}.`);
  }
  const unused = names.filter((name) => !uses.some((use) => use.name === name));
  if (unused.length > 0)
    lines.push(`No function uses ${listSome(unused.map(quote))} yet: run ${up}, and start dev again.`);
  return lines.join("\n");
}

/** Whether a plain plan would miss code that was set outside Terraform. Terraform notices a replaced image by itself. */
export function hidesDrift(use: PackageUse, declarations: Declarations): boolean {
  return !isConfigured(use) && use.artifact.kind !== "image" && !declarations.sets(use.resource, "code_sha256");
}

function arnOf(resource: Resource): string {
  return textOf(resource, "arn") ?? "";
}

function nameOf(resource: Resource): string {
  return functionNameOf(arnOf(resource));
}
