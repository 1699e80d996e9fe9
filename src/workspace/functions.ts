// A package's `functions`: those whose code `deploy` sets. Terraform gives every other package's functions their code.

import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { ShipError } from "../system/errors.ts";
import { listSome, quote } from "../system/text.ts";
import type { ConfigFile } from "./config-file.ts";
import { leastRisky } from "./least-risky.ts";
import { expandVariables } from "./variables.ts";
import type { Package, Workspace } from "./workspace.ts";

const NAME_OR_ARN = /^(arn:[a-z-]+:lambda:[a-z0-9-]+:\d{12}:function:)?[\w-]{1,64}$/;
const TERRAFORM_FILE = /\.(tf|tofu)(\.json)?$|^terragrunt\.hcl$/;

export function listsFunctions({ config }: Pick<Workspace, "config">, name: string): boolean {
  return Object.hasOwn(config.packages, name) && config.packages[name]?.functions !== undefined;
}

/** The names of the stack's packages that `deploy` owns. */
export function listingPackages(workspace: Workspace): string[] {
  return workspace.packages.flatMap(({ name }) => (listsFunctions(workspace, name) ? name : []));
}

/** These packages, and the layer packages that they name. */
export function withTheirLayers({ packages }: Workspace, names: readonly string[]): string[] {
  const layers = packages.flatMap(({ name, layers }) => (names.includes(name) ? (layers?.packages ?? []) : []));
  return [...new Set([...names, ...layers])];
}

/** The entries of the packages that Terraform deploys. */
export function withoutListing<Entry>(workspace: Workspace, all: ReadonlyMap<string, Entry>): Map<string, Entry> {
  return new Map([...all].filter(([name]) => !listsFunctions(workspace, name)));
}

export function requireNoLayerWithFunctions(file: ConfigFile): void {
  for (const [name, { layer, functions }] of Object.entries(file.config.packages)) {
    if (!layer || functions === undefined) continue;
    const message = `package ${quote(name)} is a layer, which only Terraform can publish and attach`;
    const fix = "remove functions, and name the layer in the layers of the packages that need it";
    throw file.errorAt({ path: ["packages", name, "functions"], message, fix });
  }
}

/** False where `deploy` owns every package, or where some has `functions` and there is no sign of Terraform. */
export function usesTerraform(file: ConfigFile, stack: string | null, packages: readonly Package[]): boolean {
  const others = packages.filter(({ name }) => !listsFunctions(file, name));
  if (others.length === packages.length) return true;
  const settings = [file.config, stack === null ? undefined : file.config.stacks?.[stack]];
  return (
    others.length > 0 &&
    (settings.some((one) => one?.terraform !== undefined || one?.output !== undefined) ||
      readdirSync(dirname(file.path)).some((name) => TERRAFORM_FILE.test(name)))
  );
}

export function readFunctionNames(file: ConfigFile, stack: string | null, name: string): string[] {
  const names = (file.config.packages[name]?.functions ?? []).map((typed, index) => {
    const path = ["packages", name, "functions", index];
    const expanded = expandVariables(typed, file, path);
    if (stack === null && expanded.includes("{stack}")) throw stackNeeded(file, typed);
    const filled = expanded.replaceAll("{stack}", stack ?? "");
    if (NAME_OR_ARN.test(filled)) return filled;
    const isQualified = NAME_OR_ARN.test(filled.replace(/:[\w$-]+$/, "")) && !filled.includes(":layer:");
    throw file.errorAt({
      path,
      message: `${quote(typed)} is not the name or ARN of a function`,
      fix: isQualified
        ? "leave out the alias or version; an alias goes under traffic"
        : 'write a name such as "shop-api-{stack}", or a whole ARN',
    });
  });
  return [...new Set(names)];
}

function stackNeeded({ config }: ConfigFile, typed: string): ShipError {
  const stacks = Object.keys(config.stacks ?? {});
  return new ShipError({
    code: "stack-needed",
    message: `the function ${quote(typed)} needs a stack${stacks.length > 0 ? `: ${listSome(stacks, 20)}` : ""}`,
    fix:
      stacks.length > 0
        ? `add --stack ${leastRisky(stacks)}, or set LAMBDA_SHIP_STACK`
        : "add stacks to the config, or write the name out",
  });
}
