import { declaresGuard } from "../../build/guard/tfvars-file.ts";
import { ShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files/paths.ts";
import { isTerragruntUnit } from "../../system/files/terragrunt-unit.ts";
import { evaluate } from "../../terraform/hcl/evaluate/evaluate.ts";
import { plain } from "../../terraform/hcl/evaluate/values.ts";
import type { Locks } from "../rewrite/locks.ts";
import { VARIABLE } from "../rewrite/wiring.ts";
import { markedArtifacts } from "../trace/wired.ts";
import { ModuleInstance } from "./instance.ts";
import { loadModule, type Module } from "./modules.ts";
import { readRootVariables } from "./root-variables.ts";

export interface RootModule {
  /** A real path. */
  dir: string;
  varFiles: readonly string[];
  /** The Terragrunt unit that has `dir` as its source. It holds the lock file and the tfvars. */
  unit?: string | undefined;
  /** Whether this run's `--terraform` names it. */
  isNamed?: boolean | undefined;
}

/** One that another of them calls is read as its child module. That is an error only if `--terraform` names it. */
export async function openRoots(
  rootModules: readonly RootModule[],
  loaded: Map<string, Module>,
  packages: string[],
): Promise<{ settings: RootModule; root: ModuleInstance }[]> {
  const opened = [];
  for (const settings of rootModules) opened.push({ settings, root: await openRoot(settings, loaded, packages) });
  for (const { settings, root } of opened) if (settings.isNamed) refuseCalledRoot(root.module);
  return opened.filter(({ root }) => root.module.calls.length === 0);
}

async function openRoot(
  { dir, varFiles, unit }: RootModule,
  loaded: Map<string, Module>,
  known: string[],
): Promise<ModuleInstance> {
  const module = await loadModule(dir, loaded);
  const variables = await readRootVariables(dir, varFiles, unit ?? dir);
  return new ModuleInstance(module, (name, fallback) =>
    name === VARIABLE ? markedArtifacts(known) : variables(name, fallback),
  );
}

function refuseCalledRoot({ dir, calls: [call] }: Module): void {
  if (call === undefined) return;
  throw new ShipError({
    code: "terraform-not-root",
    message: `${displayPath(dir)} is not a root module: ${displayPath(call.file.path)} calls it`,
    fix: "name only root modules with --terraform; init follows their calls",
  });
}

/** Terragrunt lays a unit's files over its source module, which is where declarations belong. */
function isBareUnit({ dir, files }: Module): boolean {
  return files.length === 0 && isTerragruntUnit(dir);
}

export function canTakeGuard(module: Module): boolean {
  return !isBareUnit(module) && !declaresGuard(module.dir);
}

export function lacksVariable(module: Module): boolean {
  const { declared, unread } = module;
  if (isBareUnit(module)) return false;
  return !declared.has(`var.${VARIABLE}`) && !unread.some(({ text }) => text.includes(`"${VARIABLE}"`));
}

export function signsOfReuse(module: Module, locks: Locks): string[] {
  const caller = locks.outsideCallersOf(module)[0];
  if (caller !== undefined) return [`${displayPath(caller)} calls it`];
  const isConfigured = module.blocks.some(
    ({ type, blocks }) =>
      type === "provider" || (type === "terraform" && blocks.some((one) => /^(backend|cloud)$/.test(one.type))),
  );
  const hasInterface = module.blocks.some(
    ({ type, name }) => type === "output" || (type === "variable" && name !== VARIABLE),
  );
  return hasInterface && !isConfigured ? ["it has inputs or outputs, but no provider or backend"] : [];
}

export function regionOf(roots: readonly ModuleInstance[]): string | undefined {
  const regions = roots.map((root) => {
    const providers = root.module.blocks.filter(({ type }) => type === "provider");
    const node = providers
      .find(({ labels, attributes }) => labels[0] === "aws" && !attributes.has("alias"))
      ?.attributes.get("region");
    return node && plain(evaluate(node.value, root.environment()));
  });
  const [region] = regions;
  return typeof region === "string" && new Set(regions).size === 1 ? region : undefined;
}
