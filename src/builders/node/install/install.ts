import { lastLineOf } from "../../../starts/interpreters.ts";
import { commonFolder } from "../../../system/files/lookup.ts";
import { relativePath } from "../../../system/files/paths.ts";
import { sha256 } from "../../../system/hash.ts";
import { oncePer } from "../../../system/memo.ts";
import { redactUrls } from "../../../system/secrets.ts";
import type { BuildContext } from "../../builder.ts";
import { CacheEntry } from "../../tools/dependency-cache.ts";
import type { NodeLockfile } from "../lockfiles/lockfile.ts";
import { wholeSignature } from "../lockfiles/signature.ts";
import { describeInstall, type InstallRequest, installInputsOf, RECIPE } from "./inputs.ts";
import { NodeModules } from "./modules.ts";
import { BY_PACKAGE } from "./package-folders.ts";

/** An install of all of a lockfile for Lambda's platform, outside the checkout. Each package takes what it needs. */
export interface Install {
  /** Installs with the same key are the same. */
  key: string;
  /** Whether the project's own scripts run, which may also write to its sources. */
  runsProjectScripts: boolean;
  findCached(): Promise<NodeModules | undefined>;
  run(): Promise<NodeModules>;
}

export async function planInstall(
  lockfile: NodeLockfile,
  request: InstallRequest,
  context: BuildContext,
): Promise<Install> {
  const { root } = lockfile;
  const { architecture, options } = request;
  const inputs = installInputsOf(lockfile, request, context);
  const { patches, scripts } = inputs;
  // Scripts and patches may need development tools.
  const production = request.production && patches.length + scripts.length === 0;
  const top = commonFolder(root, [...lockfile.projects.keys(), ...lockfile.attachments, ...inputs.locations]);
  const identity = {
    recipe: RECIPE,
    root: relativePath(top, root),
    lock: wholeSignature(lockfile),
    packageJsons: projectsSignature(lockfile),
    inputs: await describeInstall(lockfile, inputs),
    architecture,
    production,
    // Scripts compile addons for the first Node on PATH, which need not be the one that runs lambda-ship.
    scripts: options.scripts ? ((await lastLineOf("node", ["-p", "process.versions.modules"])) ?? true) : false,
  };
  const place = { lockfile, top, copied: scripts.map(({ folder }) => folder) };
  const fill = async (): Promise<string> => {
    context.status("installing dependencies");
    const { installInCopy } = await import("./copy.ts");
    return installInCopy({ lockfile, top, inputs, request: { ...request, production } }, context);
  };
  const entry = new CacheEntry(identity, BY_PACKAGE, context);
  return {
    key: JSON.stringify([root, identity]),
    runsProjectScripts: scripts.length > 0,
    findCached: async () => {
      const found = await entry.find();
      return found && new NodeModules(found, place);
    },
    run: async () => new NodeModules(await entry.get(fill), place),
  };
}

const projectsSignature = oncePer(({ root, packageJsons }: NodeLockfile): string => {
  const projects = [...packageJsons].map(([folder, packageJson]) => [
    relativePath(root, folder),
    redactUrls(JSON.stringify({ ...packageJson, scripts: undefined })),
  ]);
  return sha256(JSON.stringify(projects));
});
