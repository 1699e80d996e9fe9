import { dirname } from "node:path";
import { declaresGuard } from "../../build/guard/tfvars-file.ts";
import { ShipError } from "../../system/errors.ts";
import { displayPath, isWithin, relativePath } from "../../system/files/paths.ts";
import { isTerragruntUnit } from "../../system/files/terragrunt-unit.ts";
import { shellWord } from "../../system/text.ts";
import { evaluate } from "../../terraform/hcl/evaluate/evaluate.ts";
import { plain, type Unknown } from "../../terraform/hcl/evaluate/values.ts";
import type { ConfigFile } from "../../workspace/config-file.ts";
import type { Locks } from "../rewrite/locks.ts";
import { VARIABLE } from "../rewrite/wiring.ts";
import { markedArtifacts } from "../trace/wired.ts";
import { ModuleInstance } from "./instance.ts";
import type { Layout } from "./layout.ts";
import { loadModule, type Module } from "./modules.ts";
import { readRootVariables } from "./root-variables.ts";
import { findStartFolder } from "./start-folder.ts";

export interface RootModule {
  /** A real path. */
  dir: string;
  varFiles: readonly string[];
  /** Null for the config's top level. */
  stack: string | null;
  /** Whether this run adds it to the config. */
  isNew?: boolean | undefined;
  /** The Terragrunt unit that has `dir` as its source. It holds the lock file and the tfvars. */
  unit?: string | undefined;
  /** Whether this run's `--terraform` names it. */
  isNamed?: boolean | undefined;
}

/** One that another of them calls is read as its child module. That is an error only if `--terraform` names it. */
export async function openRoots(
  rootModules: readonly RootModule[],
  loaded: Map<string, Module>,
  config: ConfigFile,
): Promise<{ settings: RootModule; root: ModuleInstance }[]> {
  const opened = [];
  for (const settings of rootModules) {
    try {
      opened.push({ settings, root: await openRoot(settings, loaded, config) });
    } catch (error) {
      throw withWayAround(error, settings, rootModules);
    }
  }
  for (const { settings, root } of opened) if (settings.isNamed) refuseCalledRoot(root.module);
  return opened.filter(({ root }) => root.module.calls.length === 0);
}

/** A root module that init found may be one that nobody applies any more. */
function withWayAround(error: unknown, broken: RootModule, all: readonly RootModule[]): unknown {
  const others = all.filter((root) => root !== broken);
  if (!(error instanceof ShipError) || !broken.isNew || broken.isNamed || others.length === 0) return error;
  const flags = others.map(({ dir, unit }) => `--terraform ${shellWord(displayPath(unit ?? dir))}`);
  const fix = `${error.fix}; or leave that root module out: lambda-ship init ${flags.join(" ")}`;
  return new ShipError({ code: error.code, message: error.message, fix });
}

async function openRoot(
  { dir, varFiles, unit }: RootModule,
  loaded: Map<string, Module>,
  { path, config }: ConfigFile,
): Promise<ModuleInstance> {
  const module = await loadModule(dir, loaded);
  const variables = await readRootVariables(dir, varFiles, unit ?? dir);
  const artifacts = markedArtifacts(Object.keys(config.packages));
  const open = (cwd: string | Unknown): ModuleInstance =>
    new ModuleInstance(module, (name, fallback) => (name === VARIABLE ? artifacts : variables(name, fallback)), cwd);
  // Terragrunt always starts Terraform in the module.
  return open(isTerragruntUnit(unit ?? dir) ? dir : findStartFolder(module, dirname(path), open));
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

export function signsOfReuse(module: Module, locks: Locks, layout: Layout): { dir: string; reason: string }[] {
  const { dir } = module;
  const caller = locks.outsideCallersOf(module)[0];
  if (caller !== undefined) return [{ dir, reason: `${displayPath(caller)} calls it` }];
  const published = module.blocks.find(({ callee }) => callee && isWithin(callee.dir, module.dir))?.callee;
  if (published && /(^|\/)examples?(\/|$)/.test(relativePath(published.dir, module.dir)))
    return [{ dir: published.dir, reason: "it has examples" }];
  const hasProvider = module.blocks.some(({ type }) => type === "provider");
  return layout.folders.get(dir)?.isLibrary && !hasProvider ? [{ dir, reason: "it has no provider or backend" }] : [];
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
