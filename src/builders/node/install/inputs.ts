import { join } from "node:path";
import { rememberWithReads } from "../../../archive/reads/log.ts";
import type { Architecture } from "../../../aws/lambda/runtimes.ts";
import { inputMissing } from "../../../system/files/lookup.ts";
import { relativePath } from "../../../system/files/paths.ts";
import { oncePer } from "../../../system/memo.ts";
import { redactUrls } from "../../../system/secrets.ts";
import type { OptionsOf } from "../../../workspace/builders/options.ts";
import { resolveTyped } from "../../../workspace/paths.ts";
import type { BuildContext } from "../../builder.ts";
import { InputFiles } from "../../inputs/input-files.ts";
import type { NodeLockfile } from "../lockfiles/lockfile.ts";
import { disagreementsOf } from "../lockfiles/signature.ts";
import { otherScripts, type ProjectScript, patchCommands, patchFolderOf, refuseSkippedScripts } from "./scripts.ts";

export type NodeOptions = OptionsOf<"node">;

export const RECIPE = "node 2";

/** What a package asks of an install. */
export interface InstallRequest {
  /** The package's source folder. */
  source: string;
  architecture: Architecture;
  /** A bundle may draw on devDependencies. */
  production: boolean;
  options: NodeOptions;
  /** A bundle's `exclude`. */
  exclude?: readonly string[];
}

/** What an install reads besides the lockfile's packages. */
export interface InstallInputs {
  patches: ProjectScript[];
  /** The project's own scripts that run. Nobody knows what they read, so they get a copy of their folders. */
  scripts: ProjectScript[];
  files: InputFiles;
  /** Of the files that build.inputs names. */
  locations: string[];
}

const inputsByLockfile = oncePer((_request: InstallRequest) => new Map<NodeLockfile, unknown>());

/** Read once for each request, so that a record describes what was installed. */
export function installInputsOf(lockfile: NodeLockfile, request: InstallRequest, context: BuildContext): InstallInputs {
  return rememberWithReads(inputsByLockfile(request), lockfile, () => readInputs(lockfile, request, context));
}

function readInputs(lockfile: NodeLockfile, request: InstallRequest, context: BuildContext): InstallInputs {
  const { source, options } = request;
  if (!options.scripts) refuseSkippedScripts(lockfile, source, context);
  const scripts = options.scripts ? otherScripts(lockfile, source) : [];
  const patches = patchCommands(lockfile);
  const files = new InputFiles(context);
  for (const location of lockfile.attachments) files.add(location);
  for (const patch of patches) files.add(join(patch.folder, patchFolderOf(patch)));
  for (const { folder } of scripts) files.add(folder, [".yarn/", ".pnp.*"]);
  const locations = (options.inputs ?? []).flatMap((pattern) => {
    const found = files.addMatches(source, pattern);
    if (found.length === 0) throw inputMissing(resolveTyped(source, pattern), "build.inputs");
    return found;
  });
  return { patches, scripts, files, locations };
}

/** The same on every machine. */
export async function describeInstall(
  lockfile: NodeLockfile,
  { patches, scripts, files }: InstallInputs,
): Promise<unknown> {
  const { manager, root, packageJsons } = lockfile;
  const { overrides, resolutions, pnpm, allowScripts, trustedDependencies, dependenciesMeta } =
    packageJsons.get(root) ?? {};
  const settings = { overrides, resolutions, pnpm, allowScripts, trustedDependencies, dependenciesMeta };
  const commands = [...patches, ...scripts].map(({ folder, hook, command }) => [
    relativePath(root, folder),
    hook,
    command,
  ]);
  return [
    manager,
    disagreementsOf(lockfile),
    redactUrls(JSON.stringify([settings, commands])),
    await files.digest(root),
  ];
}
