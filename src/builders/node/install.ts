import { copyFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Architecture } from "../../lambda/runtimes.ts";
import type { Problem } from "../../system/errors.ts";
import { relativePath } from "../../system/files.ts";
import type { OptionsOf } from "../../workspace/build-options.ts";
import type { BuildContext } from "../builder.ts";
import { type Installed, installOnce } from "../shared/dependency-cache.ts";
import { InputFiles } from "../shared/input-files.ts";
import { commonFolder, isFile, show } from "../shared/locations.ts";
import { listAll } from "../shared/package-files.ts";
import { blankTokens } from "../shared/tokens.ts";
import { runTool } from "../shared/tool.ts";
import type { Lockfile } from "./lockfile.ts";
import { type PackageJson, readPackageJson } from "./package-json.ts";

export type NodeOptions = OptionsOf<"node">;

export const RECIPE = "node 1";

export interface InstallRequest {
  architecture: Architecture;
  /** A bundle may draw on devDependencies. */
  production: boolean;
  options: NodeOptions;
}

/** The node_modules folders of a lockfile, without links to siblings. `folder` stands for `top` in the checkout. */
export interface Modules extends Installed {
  top: string;
  lockfile: Lockfile;
}

/** In a package of a node_modules folder: not .bin, nor an installer's own notes. */
const IN_PACKAGE = /(^|\/)node_modules\/[^.]/;
const INSTALLER_STATE = /(^|\/)node_modules\/\.(bin\/|pnpm|modules\.yaml|package-lock\.json)/;

/** Installs all of a lockfile for Lambda's platform, outside the checkout. Each package then takes what it needs. */
export async function installModules(
  lockfile: Lockfile,
  request: InstallRequest,
  context: BuildContext,
): Promise<Modules> {
  const { root, projects } = lockfile;
  const { architecture, production, options } = request;
  const attachments = attachmentsOf(lockfile, context);
  const packageJsons = projects.map((folder) => [folder, packageJsonToInstall(folder, lockfile, request)] as const);
  const inputs = {
    recipe: RECIPE,
    lock: lockfile.sha256,
    packageJsons: packageJsons.map(([folder, packageJson]) => [
      relativePath(root, folder),
      blankTokens(JSON.stringify(packageJson)),
    ]),
    attachments: await attachments.digest(root),
    architecture,
    production,
    scripts: options.scripts ?? false,
  };
  const top = commonFolder(root, [...projects, ...lockfile.attachments]);

  const installed = await installOnce(inputs, context, async () => {
    context.status("installing dependencies");
    const scratch = context.scratchFolder();
    const inCopy = attachments.copyTo(scratch, [top, ...projects]);
    for (const [folder, packageJson] of packageJsons) {
      writeFileSync(join(inCopy(folder), "package.json"), JSON.stringify(packageJson));
    }
    writeFileSync(inCopy(lockfile.location), lockfile.text);
    const settings = join(root, ".npmrc");
    if (isFile(settings)) copyFileSync(settings, inCopy(settings));
    await runInstaller(lockfile, inCopy(root), request);
    for (const { path, kind } of listAll(scratch, context, { temporary: true })) {
      if (kind === "link" || !IN_PACKAGE.test(path) || INSTALLER_STATE.test(path)) rmSync(join(scratch, path));
    }
    return scratch;
  });
  return { ...installed, top, lockfile };
}

export function attachmentsOf({ attachments }: Lockfile, context: BuildContext): InputFiles {
  const files = new InputFiles(context);
  for (const location of attachments) files.add(location);
  return files;
}

export function cpuOf(architecture: Architecture): string {
  return architecture === "arm64" ? "arm64" : "x64";
}

/** Without the project's own scripts: their files are not in the copy. */
function packageJsonToInstall(
  folder: string,
  { manager, root }: Lockfile,
  { architecture }: InstallRequest,
): PackageJson {
  const packageJson = { ...readPackageJson(join(folder, "package.json")), scripts: undefined };
  if (manager === "npm" || folder !== root) return packageJson;
  // pnpm has had flags for this only since 10.14.
  const supportedArchitectures = { os: ["linux"], cpu: [cpuOf(architecture)], libc: ["glibc"] };
  return { ...packageJson, pnpm: { ...packageJson.pnpm, supportedArchitectures } };
}

function runInstaller(lockfile: Lockfile, cwd: string, request: InstallRequest): Promise<void> {
  const { architecture, production, options } = request;
  const cpu = cpuOf(architecture);
  const shared = ["os=linux", `cpu=${cpu}`, "libc=glibc", `ignore-scripts=${!options.scripts}`, "engine-strict=false"];
  const npm = ["ci", production ? "--omit=dev" : "--include=dev", "--include=optional", "--include=peer", "--no-audit"];
  // A flat tree of plain files, as npm makes: it needs no symlink, and shares no inode with pnpm's store.
  const pnpmSettings = [...shared, "node-linker=hoisted", "package-import-method=copy", "optional=true"];
  const args =
    lockfile.manager === "npm"
      ? [...npm, "--no-fund", "--no-update-notifier", ...shared.map((setting) => `--${setting}`)]
      : ["install", "--frozen-lockfile", `--prod=${production}`, ...pnpmSettings.map((item) => `--config.${item}`)];
  return runTool({
    command: lockfile.manager,
    args,
    cwd,
    // Install scripts that download a prebuilt binary go by these.
    env: options.scripts
      ? {
          npm_config_platform: "linux",
          npm_config_arch: cpu,
          npm_config_target_platform: "linux",
          npm_config_target_arch: cpu,
        }
      : {},
    timeout: options.timeout,
    explain: (output) => explainFailure(output, lockfile),
  });
}

function explainFailure(output: string, { manager, location }: Lockfile): Omit<Problem, "detail"> {
  if (/are in sync|OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH/.test(output)) {
    const message = `${show(location)} does not match package.json`;
    return { code: "lockfile-stale", message, fix: `run ${manager} install, and commit the lockfile` };
  }
  return {
    code: "install-failed",
    message: `${manager} could not install from ${show(location)}`,
    fix: `correct what ${manager} reports; a private registry is set in .npmrc, beside the lockfile or in your home folder`,
  };
}
