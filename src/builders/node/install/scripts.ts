import { ShipError } from "../../../system/errors.ts";
import { show } from "../../../system/files/lookup.ts";
import { ancestors, isWithin } from "../../../system/files/paths.ts";
import { oncePer } from "../../../system/memo.ts";
import { redact } from "../../../system/secrets.ts";
import { quote } from "../../../system/text.ts";
import type { SourcePackage } from "../../../workspace/workspace.ts";
import type { BuildContext } from "../../builder.ts";
import type { NodeLockfile } from "../lockfiles/lockfile.ts";
import { lookUp } from "../lockfiles/signature.ts";
import { type PackageJson, rangesOf } from "../package-json.ts";
import type { InstallRequest } from "./inputs.ts";

/** An install script of the user's own code. */
export interface ProjectScript {
  folder: string;
  hook: string;
  command: string;
}

interface OtherScript extends ProjectScript {
  /** Whether all that it does is build the project's own code, and so leaves the dependencies as they are. */
  onlyBuilds: boolean;
}

const HOOKS = ["preinstall", "install", "postinstall", "prepare"];
const SEPARATOR = /(\s*(?:&&|;)\s*)/;
const RUNNER = /^(?:npx (?:--?[\w-]+ )*|(?:pnpm|yarn|npm) (?:exec |dlx )?|bunx )/;
const PATCHES = /^patch-package(?: [\w./= -]*)?$/;
const BUILDS =
  /^(?:(?:(?:npm|pnpm|yarn|bun|turbo|lerna|nx)(?: -[\w=@/.-]+)*(?: run(?:-script)?)? )?(?:(?:build|compile)(?:[:-][\w:-]+)?)|tsc|tsup|tshy|rollup|unbuild|graphql-codegen|svelte-kit sync|nux[ti] prepare)(?: [\w./=:@* -]*)?$/;
// Git-hook installers, and what is written around them.
const WITHOUT_EFFECT =
  /^(?:husky|lefthook|simple-git-hooks|only-allow|is-ci|pre-commit install|git config (?:--local )?core\.hooksPath|node \.husky\/|true|exit 0|echo|test|\[|cd)(?![\w-])[^|`(>]*(?:\d?>\s*\/dev\/null.*)?$|^node \.husky\/[\w.]+$/;

/** The calls of patch-package in the install scripts. They run without being asked for: their inputs are known. */
export const patchCommands = oncePer(({ packageJsons }: NodeLockfile): ProjectScript[] =>
  [...packageJsons].flatMap(([folder, { scripts = {} }]) =>
    HOOKS.flatMap((hook) => patchesIn(scripts[hook] ?? "").map((command) => ({ folder, hook, command }))),
  ),
);

export function patchFolderOf({ command }: ProjectScript): string {
  return /--patch-dir[ =](\S+)/.exec(command)?.[1] ?? "patches";
}

/**
 * The other install scripts that bear on the code in `source`: those of its project, the ones around it, and the
 * workspace packages that they depend on. The last build their own output in `prepare`, which is a job for `before`.
 */
export function otherScripts(lockfile: NodeLockfile, source: string): OtherScript[] {
  if (!hasInstallScripts(lockfile)) return [];
  const { root, packageJsons } = lockfile;
  const folders = new Set([...ancestors(source), root].filter((folder) => packageJsons.has(folder)));
  for (const folder of folders) {
    const { dependencies, optionalDependencies, devDependencies } = packageJsons.get(folder) ?? {};
    for (const [name] of rangesOf({ dependencies, optionalDependencies, devDependencies })) {
      const locked = lookUp(lockfile, folder, name);
      if (locked.kind === "link") folders.add(locked.folder);
    }
  }
  return [...folders].flatMap((folder) =>
    HOOKS.filter((hook) => hook !== "prepare" || folder === root || isWithin(folder, source)).flatMap((hook) => {
      const { scripts = {} } = packageJsons.get(folder) ?? {};
      const script = scripts[hook] ?? "";
      const steps = stepsOf(script).filter(
        (step) => !hasNoEffect(step) && !patchesIn(script).includes(withoutRunner(step)),
      );
      const onlyBuilds = steps.every((step) => isBuild(step, scripts));
      return steps.length > 0 ? [{ folder, hook, command: withoutHookInstallers(script), onlyBuilds }] : [];
    }),
  );
}

/** An install without the project's scripts may give other code than the project's own. */
export function refuseSkippedScripts(lockfile: NodeLockfile, source: string, context: BuildContext): void {
  const script = skippedScripts(lockfile, source, context).find(({ onlyBuilds }) => !onlyBuilds);
  if (script !== undefined) throw scriptSkipped(script, lockfile, "change the code that ships");
}

/** The first script that is not run although it builds the project. Only the function's code tells whether that matters. */
export function skippedBuild(
  lockfile: NodeLockfile,
  { source, options }: Pick<InstallRequest, "source" | "options">,
  { before }: Pick<SourcePackage, "before">,
  context: BuildContext,
): ProjectScript | undefined {
  if (options.scripts || before !== undefined) return undefined;
  return skippedScripts(lockfile, source, context).find(({ onlyBuilds }) => onlyBuilds);
}

/** `effect` completes "which may …". */
export function scriptSkipped({ folder, hook }: ProjectScript, lockfile: NodeLockfile, effect: string): ShipError {
  return new ShipError({
    code: "install-script",
    message: `the package.json in ${show(folder)} has a ${hook} script, which may ${effect}`,
    detail: redact(`${hook}: ${quote(lockfile.packageJsons.get(folder)?.scripts?.[hook] ?? "")}`),
    fix: "set build.scripts to true to run it and ship what it makes; if the function does not need it, or before generates the same into your source, add allow: [install-script]",
  });
}

function skippedScripts(lockfile: NodeLockfile, source: string, context: BuildContext): OtherScript[] {
  return context.allows("install-script") ? [] : otherScripts(lockfile, source);
}

/** A compiler or generator, or a script called "build" or "compile" that shows no sign of changing the dependencies. */
function isBuild(step: string, scripts: Readonly<Record<string, string>>): boolean {
  if (!BUILDS.test(step) && !BUILDS.test(withoutRunner(step))) return false;
  // Any word may name a script, which brings its hooks with it.
  const reached = new Set([step]);
  for (const text of reached) {
    const names = text.split(/[\s"';&|]+/).flatMap((word) => [`pre${word}`, word, `post${word}`]);
    for (const name of names)
      if (Object.hasOwn(scripts, name) && !HOOKS.includes(name)) reached.add(String(scripts[name]));
  }
  return !/node_modules(?!\/\.bin)|\bpatch|prisma/.test([...reached].join(" "));
}

/** What a dependency runs when it is installed. */
export function installScriptOf({ scripts = {} }: PackageJson): string | undefined {
  return [scripts.preinstall, scripts.install, scripts.postinstall].filter(Boolean).join(" && ") || undefined;
}

export function scriptNeeded(name: string, what: string): ShipError {
  return new ShipError({
    code: "install-script-needed",
    message: `${quote(name)} needs ${what}, which only an install script or a generator makes`,
    fix: "set build.scripts to true, and have the package on the project's allow-list if there is one; or generate the code into your source with before, and import it from there",
  });
}

const hasInstallScripts = oncePer(({ packageJsons }: NodeLockfile): boolean =>
  [...packageJsons.values()].some(({ scripts = {} }) => HOOKS.some((hook) => scripts[hook])),
);

function stepsOf(script: string): string[] {
  return script
    .trim()
    .split(SEPARATOR)
    .filter((step, index) => index % 2 === 0 && step !== "");
}

/** None after a change of folder, which we would not follow. */
function patchesIn(script: string): string[] {
  const steps = stepsOf(script).map(withoutRunner);
  return steps.filter((step, index) => PATCHES.test(step) && !steps.slice(0, index).some((each) => /^cd\b/.test(each)));
}

function withoutRunner(step: string): string {
  return step.replace(/^\(\s*|\s*\)$/g, "").replace(RUNNER, "");
}

function hasNoEffect(step: string): boolean {
  return step.split(/\s*\|\|\s*/).every((alternative) => WITHOUT_EFFECT.test(withoutRunner(alternative)));
}

/** They would fail in a copy, which is no repository. */
function withoutHookInstallers(script: string): string {
  const isInstaller = (step: string): boolean => hasNoEffect(step) && /husky|lefthook|hooks|pre-commit/.test(step);
  return script
    .split(SEPARATOR)
    .map((step) => (isInstaller(step) ? "cd ." : step))
    .join("");
}
