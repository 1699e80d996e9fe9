import { dirname, join } from "node:path";
import { KNOWN_RUNTIMES } from "../lambda/runtimes.ts";
import { codeOf, ShipError } from "../system/errors.ts";
import { type Host, warn } from "../system/progress.ts";
import { nearest, quote, suggest } from "../system/text.ts";
import { type ConfigFile, findConfigFile, readConfigFile } from "./config-file.ts";
import { matchPackages, readPackages } from "./packages.ts";
import { StackSettings } from "./stack-settings.ts";
import type { Package, StoreSettings, Workspace } from "./workspace.ts";

export interface WorkspaceChoice {
  /** Default: the nearest config at or above the working directory. */
  config?: string | undefined;
  stack?: string | undefined;
}

export function loadWorkspace(choice: WorkspaceChoice, host: Host): Workspace {
  const workspace = findWorkspace(choice, host);
  if (workspace) return workspace;
  throw new ShipError({
    code: "config-missing",
    message: "there is no lambda-ship.yaml in this folder or above it",
    fix: "run lambda-ship init, or name the file with --config",
  });
}

/** Like `loadWorkspace`, for commands that also work without a config. */
export function findWorkspace({ config, stack }: WorkspaceChoice, host: Host): Workspace | undefined {
  const path = config ?? findConfigFile(process.cwd());
  if (path === undefined) return undefined;
  const file = readConfigFile(path);
  const packages = readPackages(file);
  for (const runtime of new Set(packages.map(({ target }) => target.runtime))) {
    if (runtime === undefined || KNOWN_RUNTIMES.includes(runtime)) continue;
    const guess = nearest(runtime, KNOWN_RUNTIMES);
    warn(
      host,
      `the runtime ${quote(runtime)} is not one that lambda-ship knows${guess ? `; the nearest is ${guess}` : ""}`,
    );
  }
  return chooseStack(file, packages, stack ?? null);
}

function chooseStack(file: ConfigFile, packages: readonly Package[], stack: string | null): Workspace {
  const stackNames = Object.keys(file.config.stacks ?? {});
  if (stack !== null && !stackNames.includes(stack)) {
    throw new ShipError({
      code: "stack-unknown",
      message: `there is no stack ${quote(stack)}`,
      fix:
        stackNames.length > 0
          ? suggest(stack, stackNames)
          : "add it under stacks, or drop --stack and LAMBDA_SHIP_STACK",
    });
  }
  const root = dirname(file.path);
  const stateDir = join(root, ".lambda-ship");
  const settings = new StackSettings(file, stack);
  return {
    root,
    configFile: file.path,
    stateDir,
    stack,
    stackNames,
    packages: packagesOfStack(file, packages, stack),
    terraform: settings.terraform(),
    ignoredRules: file.config.check?.ignore ?? [],
    get store(): StoreSettings {
      return settings.store(stateDir);
    },
    get output(): string {
      return settings.output();
    },
    ownFiles: () => [file.path, ...[null, ...stackNames].flatMap((name) => outputIfKnown(file, name))],
    withStack: (other) => chooseStack(file, packages, other),
  };
}

function packagesOfStack(file: ConfigFile, packages: readonly Package[], stack: string | null): readonly Package[] {
  const patterns = stack === null ? undefined : file.config.stacks?.[stack]?.packages;
  if (patterns === undefined) return packages;
  const chosen = new Set(
    patterns.flatMap((pattern, index) => {
      const matches = matchPackages(packages, pattern);
      if (matches.length > 0) return matches;
      throw file.errorAt({
        path: ["stacks", stack as string, "packages", index],
        message: `${quote(pattern)} matches no package`,
        fix: suggest(pattern, Object.keys(file.config.packages)),
      });
    }),
  );
  return packages.filter((pkg) => chosen.has(pkg));
}

function outputIfKnown(file: ConfigFile, stack: string | null): string[] {
  try {
    return [new StackSettings(file, stack).output()];
  } catch (error) {
    if (codeOf(error) === "variable-unset") return [];
    throw error;
  }
}
