import { createHash } from "node:crypto";
import { cpSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { inlineFile } from "../../../archive/package-file.ts";
import { currentEnv } from "../../../system/context.ts";
import { codeOf, ShipError } from "../../../system/errors.ts";
import { commonFolder, exists, isFile, show } from "../../../system/files/lookup.ts";
import { ancestors, isWithin } from "../../../system/files/paths.ts";
import { findRepositoryRoot } from "../../../system/git/git.ts";
import { quote } from "../../../system/text.ts";
import type { BuildContext } from "../../builder.ts";
import { textOf } from "../../inputs/text-files.ts";
import { withoutTokens } from "../../secrets/index-tokens.ts";
import { runTool } from "../../tools/run.ts";
import { lockfileStale, type NodeLockfile, programOf } from "../lockfiles/lockfile.ts";
import { rangesOf } from "../package-json.ts";
import { cleanUp, cpuOf } from "./clean-up.ts";
import type { InstallInputs, InstallRequest } from "./inputs.ts";
import { INSTALLERS, writePackageJson } from "./managers.ts";
import type { ProjectScript } from "./scripts.ts";

export interface InstallJob {
  lockfile: NodeLockfile;
  /** The folder of the checkout that the result stands for. */
  top: string;
  inputs: InstallInputs;
  request: InstallRequest;
}

/** Runs the project's own package manager in a copy of what it reads. Resolves to the folder that stands for `top`. */
export async function installInCopy(job: InstallJob, context: BuildContext): Promise<string> {
  const { lockfile, top, inputs } = job;
  const { root, manager, packageJsons } = lockfile;
  refuseWhatInstallersMiss(lockfile);
  const { settings, inherits } = INSTALLERS[manager];
  const outermost = inherits ? (findRepositoryRoot(root) ?? root) : root;
  const scratch = realpathSync.native(context.scratchFolder());
  const inCopy = inputs.files.copyTo(scratch, [commonFolder(top, [outermost]), ...lockfile.projects.keys()]);

  const copiedSettings: string[] = [];
  for (const folder of [...ancestors(root)].filter((above) => isWithin(outermost, above))) {
    for (const location of settings.map((path) => join(folder, path)).filter(exists)) {
      cpSync(location, inCopy(location), { recursive: true, dereference: true });
      copiedSettings.push(inCopy(location));
    }
  }
  for (const [folder, packageJson] of packageJsons) {
    const own = inputs.scripts.filter((script) => script.folder === folder);
    const others = Object.entries(own.length > 0 ? (packageJson.scripts ?? {}) : {});
    // An install script may call another script, but no other may start by itself.
    const callable = others.filter(([name]) => !/^(pre|post)?(install|prepare|publish)$/.test(name));
    const scripts = Object.fromEntries([...callable, ...own.map(({ hook, command }) => [hook, command])]);
    writePackageJson(inCopy(folder), { ...packageJson, scripts });
  }
  writeFileSync(inCopy(lockfile.location), lockfile.text);

  await runInstaller(job, inCopy(root));
  for (const patch of inputs.patches) await applyPatches(patch, inCopy, job);
  // The copy's package.json files were changed for the installer.
  for (const folder of packageJsons.keys()) {
    const location = join(folder, "package.json");
    writeFileSync(inCopy(location), textOf(withoutTokens(inlineFile("package.json", readFileSync(location)))));
  }
  cleanUp(job, inCopy, copiedSettings, context);
  return inCopy(top);
}

/** A tarball that was replaced would come from the installer's cache; and Yarn 1 checks only the root's package.json. */
function refuseWhatInstallersMiss(lockfile: NodeLockfile): void {
  for (const [location, checksums] of lockfile.checksums) {
    const [algorithm = "", expected] = checksums.split(" ")[0]?.split("-") ?? [];
    if (!isFile(location) || createHash(algorithm).update(readFileSync(location)).digest("base64") === expected)
      continue;
    throw new ShipError({
      code: "lockfile-stale",
      message: `${show(location)} has changed since ${show(lockfile.location)} was made`,
      fix: `add it again with ${programOf(lockfile.manager)}, and commit the lockfile`,
    });
  }
  if (lockfile.manager !== "yarn-classic") return;
  const missing = [...lockfile.packageJsons].flatMap(([folder, packageJson]) => {
    const { ranges, edges } = lockfile.projects.get(folder) ?? {};
    return rangesOf(packageJson).filter(([name]) => edges?.has(name) && !ranges?.has(name));
  });
  if (missing.length > 0) throw lockfileStale(lockfile, missing.map(([name]) => `Missing: ${name}`).join("\n"));
}

async function runInstaller({ lockfile, request }: InstallJob, cwd: string): Promise<void> {
  const { manager, location } = lockfile;
  const { production, options } = request;
  const { prepare, stale, wrongVersion } = INSTALLERS[manager];
  const command = programOf(manager);
  const cpu = cpuOf(request.architecture);
  const { runs, env } = prepare(cwd, { cpu, production, scripts: options.scripts ?? false });
  // Install scripts that download a prebuilt binary go by these.
  const target = { npm_config_platform: "linux", npm_config_arch: cpu };
  const forScripts = { ...target, npm_config_target_platform: "linux", npm_config_target_arch: cpu };
  let output = "";
  try {
    for (const args of runs) {
      await runTool({
        command,
        args,
        cwd,
        env: { ...(options.scripts && forScripts), ...env },
        timeout: options.timeout,
        explain: (text) => {
          output = text;
          if (wrongVersion?.test(text)) {
            return {
              code: "tool-missing",
              message: `the ${command} on PATH is not of the version that made ${show(location)}`,
              fix: 'run corepack enable, and name that version in "packageManager" of package.json',
            };
          }
          return {
            code: "install-failed",
            message: `${command} could not install from ${show(location)}`,
            fix: `correct what ${command} reports; it reads the settings beside the lockfile and in your home folder`,
          };
        },
      });
    }
  } catch (error) {
    if (codeOf(error) !== "install-failed") throw error;
    // Bun fails when it is asked to trust and no dependency has a script.
    if (/\b0 scripts ran\b/.test(output)) return;
    const lines = output.split("\n").filter((line) => stale.test(line));
    throw lines.length > 0 ? lockfileStale(lockfile, lines.slice(0, 20).join("\n")) : error;
  }
}

function applyPatches(patch: ProjectScript, inCopy: (location: string) => string, job: InstallJob): Promise<void> {
  const cwd = inCopy(patch.folder);
  const programs = [cwd, inCopy(job.lockfile.root)].map((folder) => join(folder, "node_modules", ".bin"));
  return runTool({
    // By default it only reports a patch that does not apply.
    command: `${patch.command} --error-on-fail`,
    cwd,
    env: { PATH: [...programs, currentEnv().PATH].join(delimiter) },
    timeout: job.request.options.timeout,
    explain: () => ({
      code: "install-failed",
      message: `${quote(patch.command)} failed in ${show(patch.folder)}`,
      fix: "make sure that patch-package is in the lockfile, and that each patch is for the locked version",
    }),
  });
}
