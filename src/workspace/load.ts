import { dirname, join } from "node:path";
import { workingFolder } from "../system/context.ts";
import { ShipError } from "../system/errors.ts";
import { outsideTerragruntCache } from "../system/files/terragrunt-unit.ts";
import type { Host } from "../system/progress.ts";
import { quote } from "../system/text.ts";
import { type ConfigFile, findConfigFile, inlineConfig, readConfigFile } from "./config-file.ts";
import { readFunctionNames, requireNoLayerWithFunctions, usesTerraform } from "./functions.ts";
import { readRegistry } from "./images.ts";
import { matchPackages, readPackages } from "./packages.ts";
import { expandPatterns } from "./patterns.ts";
import { inRegionsOfStack, regionsOf } from "./regions.ts";
import { warnOfRuntimes } from "./runtime-warnings.ts";
import { stackOfFolder } from "./stack-of-folder.ts";
import { requireStack, StackSettings } from "./stack-settings.ts";
import { requireValidSources } from "./stack-source.ts";
import { stateDirOf } from "./state-folder.ts";
import { unlessUnset } from "./variables.ts";
import type { Package, Workspace } from "./workspace.ts";

export interface WorkspaceChoice {
  /** A path, or the config itself. Default: the nearest config at or above the working folder. */
  config?: string | object | undefined;
  /** Default: the stack whose root module holds the working folder, if there is one. */
  stack?: string | undefined;
}

/** No stack, whatever the working folder. */
type TopLevel = Pick<WorkspaceChoice, "config"> & { stack: null };

export function loadWorkspace(choice: WorkspaceChoice | TopLevel, host: Host): Workspace {
  const workspace = findWorkspace(choice, host);
  if (workspace) return workspace;
  throw new ShipError({
    code: "config-missing",
    message: "there is no lambda-ship.yaml in this folder or above it",
    fix: "run lambda-ship init, or name the file with --config",
  });
}

/** Like `loadWorkspace`, for commands that also work without a config. */
export function findWorkspace({ config, stack }: WorkspaceChoice | TopLevel, host: Host): Workspace | undefined {
  const folder = outsideTerragruntCache(workingFolder());
  const source = config ?? findConfigFile(folder);
  if (source === undefined) return undefined;
  const file = expandPatterns(typeof source === "string" ? readConfigFile(source) : inlineConfig(source));
  requireValidSources(file);
  requireNoLayerWithFunctions(file);
  const packages = readPackages(file);
  warnOfRuntimes(packages, host);
  return chooseStack(file, packages, stack === undefined ? stackOfFolder(file, folder) : stack, host);
}

export function chooseStack(
  file: ConfigFile,
  packages: readonly Package[],
  stack: string | null,
  host: Host,
): Workspace {
  const stackNames = Object.keys(file.config.stacks ?? {});
  if (stack !== null) requireStack(file, stack);
  const root = dirname(file.path);
  const stateDir = stateDirOf(root);
  const settings = new StackSettings(file, stack);
  const own = inRegionsOfStack(file, packagesOfStack(file, packages, stack), stack);
  const allowsDev = (stack === null ? file.config : file.config.stacks?.[stack])?.dev === true;
  const hasTerraform = usesTerraform(file, stack, own);
  return {
    root,
    configFile: file.isInline ? undefined : file.path,
    config: file.config,
    keepConfig: file.keep,
    stateDir,
    stack,
    stackNames,
    allowsDev,
    packages: own,
    usesTerraform: hasTerraform,
    functionsOf: (name) => readFunctionNames(file, stack, name),
    terraform: settings.terraform(),
    ignoredRules: file.config.check?.ignore ?? [],
    storeSettings: () => ({
      ...settings.store(stateDir),
      packageRegions: regionsOf(own),
      ...(allowsDev && { isDev: true }),
    }),
    regionalBuckets: () => settings.regionalBuckets(),
    registry: () => readRegistry(file, stack),
    tfvarsPath: () => (hasTerraform ? settings.output() : join(stateDir, "chosen", `${stack ?? "_"}.json`)),
    ownFiles: () => [
      file.path,
      ...[null, ...stackNames].flatMap((name) => unlessUnset(() => new StackSettings(file, name).output()) ?? []),
      ...[null, ...stackNames].flatMap((name) => unlessUnset(() => new StackSettings(file, name).guardFile()) ?? []),
    ],
    varFiles: () =>
      [null, ...stackNames].flatMap(
        (name) => unlessUnset(() => new StackSettings(file, name).terraform().varFiles()) ?? [],
      ),
    stopIfWarned: () => host.stopIfWarned?.(),
    withStack: (other) => chooseStack(file, packages, other, host),
  };
}

function packagesOfStack(file: ConfigFile, packages: readonly Package[], stack: string | null): readonly Package[] {
  const patterns = stack === null ? undefined : file.config.stacks?.[stack]?.packages;
  if (patterns === undefined) return packages;
  return matchPackages(packages, patterns, (pattern, fix) =>
    file.errorAt({
      path: ["stacks", stack as string, "packages", patterns.indexOf(pattern)],
      message: `${quote(pattern)} matches no package`,
      fix,
    }),
  );
}
