// The tool builds a copy of what is listed here, so the fingerprint holds exactly what the image is made of.

import { chmodSync, mkdirSync } from "node:fs";
import { join, posix } from "node:path";
import { isDependencyOnDisk } from "../../archive/dependency-files.ts";
import { type Reason, ruleFor } from "../../archive/left-out.ts";
import { linkFile, type PackageFile } from "../../archive/package-file.ts";
import { listFolder } from "../../archive/reads/disk.ts";
import { currentLog } from "../../archive/reads/log.ts";
import { walk } from "../../archive/scan/walk.ts";
import { ShipError } from "../../system/errors.ts";
import { isFile, isFolder, realPathOf, show } from "../../system/files/lookup.ts";
import { findRepositoryRoot, readIndexModes } from "../../system/git/git.ts";
import { sha256 } from "../../system/hash.ts";
import { listSome, quote } from "../../system/text.ts";
import type { ImageRecipe } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { copyFile, digestOf } from "../inputs/package-files.ts";
import { readText } from "../inputs/text-files.ts";
import { Dockerfile } from "./dockerfile.ts";
import { IgnoreRules } from "./ignore-rules.ts";
import { ContextScreen } from "./screen.ts";

export interface ImageSources {
  /** Its text. */
  dockerfile: string;
  files: PackageFile[];
  folders: string[];
  /** Of all three. */
  digest: string;
}

/** A zip leaves these out, but an install in a Dockerfile would take other packages without them. */
const INSTALLER_SETTINGS = /^(\.npmrc|\.yarnrc(\.yml)?|pip\.(conf|ini)|settings\.xml)$/;

export async function readImageSources(recipe: ImageRecipe, context: BuildContext): Promise<ImageSources> {
  if (!isFolder(recipe.context)) throw missing(`the context ${show(recipe.context)} is not a folder`, "image.context");
  const root = realPathOf(recipe.context);
  const dockerfiles = recipe.dockerfile ? [recipe.dockerfile] : [join(root, "Dockerfile"), join(root, "Containerfile")];
  const dockerfilePath = dockerfiles.find(isFile);
  if (dockerfilePath === undefined)
    throw missing(`the Dockerfile ${show(dockerfiles[0] as string)} does not exist`, "image.dockerfile");
  const ignoreFiles = [`${dockerfilePath}.dockerignore`, join(root, ".dockerignore"), join(root, ".containerignore")];
  const ignoreFile = ignoreFiles.find(isFile);
  const dockerfile = readText(dockerfilePath);

  const rules = new IgnoreRules(ignoreFile ? readText(ignoreFile) : "");
  const { files, folders } = await listContext(root, rules, new Dockerfile(dockerfile), context);
  const digest = sha256(JSON.stringify([dockerfile, await digestOf(files, context), folders]));
  return { dockerfile, files, folders, digest };
}

/** With the same modes on every machine: Lambda's user must be able to read each file, whatever the umask was. */
export function copyContext({ files, folders }: ImageSources, destination: string): void {
  for (const folder of ["", ...folders]) {
    mkdirSync(join(destination, folder), { recursive: true });
    chmodSync(join(destination, folder), 0o755);
  }
  for (const file of files) {
    copyFile(file, join(destination, file.path));
    if (file.kind === "file") chmodSync(join(destination, file.path), file.executable ? 0o755 : 0o644);
  }
}

async function listContext(
  root: string,
  rules: IgnoreRules,
  dockerfile: Dockerfile,
  context: BuildContext,
): Promise<Pick<ImageSources, "files" | "folders">> {
  const { workspace } = context;
  const ownFiles = new Set([...workspace.ownFiles(), ...workspace.varFiles()]);
  const isNamed = dockerfile.namesTest(rules.exceptions);
  const screen = new ContextScreen(root, dockerfile, rules, context);
  const seenFolders: string[] = [];
  const leftOut = new Map<string, Reason>();

  const exclude = (tested: string): boolean => {
    const path = tested.replace(/\/$/, "");
    const [name, location, isDirectory] = [posix.basename(path), join(root, path), path !== tested];
    const isIgnored = rules.ignores(path);
    if (isIgnored && !(isDirectory && rules.mayKeepInside(path))) return true;
    const reason = ownFiles.has(location) ? "terraform" : reasonToLeaveOut(location, path, isDirectory);
    if (reason !== undefined && !isNamed(name)) {
      leftOut.set(path, reason);
      return true;
    }
    if (screen.isLocal(path, isDirectory)) {
      leftOut.set(path, "clutter");
      return true;
    }
    if (isDirectory && !isIgnored) seenFolders.push(path);
    if (isDirectory) listFolder(location);
    return false;
  };
  const listing = walk(root, "", {
    exclude,
    leavesOut: () => false,
    isKept: () => true,
    ownFiles: new Set(),
    modes: await readIndexModes(findRepositoryRoot(workspace.root)),
    scan: JSON.stringify([root, "image"]),
  });
  // No scan's rules can stand for a .dockerignore, so the log gets each folder and file by itself.
  listFolder(root);
  for (const file of listing.files) currentLog()?.note({ kind: "file", location: join(root, file.path), file });
  for (const { location } of listing.links) realPathOf(location);
  warnOfSecrets(leftOut, context);

  const listed = [...listing.files, ...listing.links.map(({ path, target }) => linkFile(path, target))];
  const files = await screen.screen(listed);
  // A folder that holds only a __pycache__ is what a checkout left behind, and a colleague does not have it.
  const emptied = new Set([...leftOut.keys(), ...listed.map(({ path }) => path)].flatMap(parentsOf));
  const folders = [
    ...files.map(({ path }) => path),
    ...seenFolders.flatMap((path) => (emptied.has(path) ? [] : `${path}/`)),
  ];
  return { files, folders: [...new Set(folders.flatMap(parentsOf))].sort() };
}

function reasonToLeaveOut(location: string, path: string, isDirectory: boolean): Reason | undefined {
  const name = posix.basename(path);
  const rule = INSTALLER_SETTINGS.test(name) ? undefined : ruleFor(name, path, isDirectory);
  return rule && (rule.inDependencies || !isDependencyOnDisk(location, path)) ? rule.reason : undefined;
}

function warnOfSecrets(leftOut: ReadonlyMap<string, Reason>, context: BuildContext): void {
  const secrets = [...leftOut].flatMap(([path, reason]) => (/^(env|credential|registry)/.test(reason) ? path : []));
  if (secrets.length === 0) return;
  context.warnOfCheckout(
    "image-file-left-out",
    `left ${listSome(secrets.sort().map(quote))} out of the context, since such files hold secrets; list each in .dockerignore, with "!" in front if the build needs it`,
  );
}

function parentsOf(path: string): string[] {
  const names = path.split("/").slice(0, -1);
  return names.map((_, index) => names.slice(0, index + 1).join("/"));
}

function missing(message: string, key: string): ShipError {
  return new ShipError({
    code: "source-missing",
    message,
    fix: `set ${key} to its path from the config's folder, or remove the package`,
  });
}
