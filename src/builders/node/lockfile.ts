import { statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isSettled } from "../../archive/manifest/stat-cache.ts";
import { isSameStamp, type Stamp } from "../../archive/package-file.ts";
import { ShipError } from "../../system/errors.ts";
import { relativePath } from "../../system/files.ts";
import { sha256 } from "../../system/hash.ts";
import { findUp, isFile, show } from "../shared/locations.ts";
import { parseFile, readText } from "../shared/text-files.ts";
import { blankTokens } from "../shared/tokens.ts";

/** An npm or pnpm lockfile, and the files on disk that an install from it involves. */
export interface Lockfile {
  manager: "npm" | "pnpm";
  location: string;
  root: string;
  /** As it was when `sha256` was taken. */
  text: string;
  sha256: string;
  /** The root, the workspace's members, and folders that are linked to: the project's own code. */
  projects: string[];
  /** Where the installer would put a link, and the project that it would lead to. */
  links: Map<string, string>;
  /** The projects that are linked to, by name. */
  siblings: Map<string, string>;
  /** What the installer copies or applies: tarballs, folders, patches, settings. */
  attachments: string[];
}

type Contents = Pick<Lockfile, "projects" | "attachments"> & { links: [place: string, folder: string][] };

interface NpmLock {
  packages?: Record<string, { link?: boolean; resolved?: string }>;
}

/** Twenty packages share a lockfile of megabytes, and each is planned twice. */
const known = new Map<string, { stamp: Stamp; lockfile: Lockfile }>();

/** The lockfile that governs `folder`. */
export function findLockfile(folder: string): Lockfile | undefined {
  const location = findUp(folder, "pnpm-lock.yaml", "npm-shrinkwrap.json", "package-lock.json");
  if (location === undefined) return undefined;
  const stamp = statSync(location);
  const earlier = known.get(location);
  if (earlier && isSameStamp(earlier.stamp, stamp)) return earlier.lockfile;
  const isStable = isSettled(stamp.ctimeMs, Date.now());
  const lockfile = readLockfile(location);
  if (isStable) known.set(location, { stamp, lockfile });
  return lockfile;
}

export function lockfileMissing(folder: string, need: string): ShipError {
  const foreign = findUp(folder, "yarn.lock", "bun.lock", "bun.lockb");
  return new ShipError({
    code: "lockfile-missing",
    message: `${need}, and no package-lock.json or pnpm-lock.yaml covers ${show(folder)}`,
    fix: foreign
      ? `${basename(foreign)} is not read: install first and bundle everything, or use the command builder (docs/builders.md)`
      : "run npm install or pnpm install, and commit the lockfile",
  });
}

function readLockfile(location: string): Lockfile {
  const root = dirname(location);
  const text = readText(location);
  const manager = location.endsWith(".yaml") ? "pnpm" : "npm";
  const contents = manager === "npm" ? readNpm(location) : readPnpm(text, root);
  const projects = [...new Set([root, ...contents.projects])].filter((folder) => isFile(join(folder, "package.json")));
  const links = new Map(contents.links.filter(([, folder]) => projects.includes(folder)));
  const nameAt = (place: string): string => relativePath(root, place).replace(/.*node_modules\//, "");
  const siblings = new Map([...links].map(([place, folder]) => [nameAt(place), folder]));
  const { attachments } = contents;
  return { manager, location, root, text, sha256: sha256(blankTokens(text)), projects, links, siblings, attachments };
}

function readNpm(location: string): Contents {
  const root = dirname(location);
  const { packages } = parseFile<NpmLock>(location, JSON.parse);
  const contents: Contents = { projects: [], attachments: [], links: [] };
  for (const [path, { link, resolved = "" }] of Object.entries(packages ?? {})) {
    if (!/(^|\/)node_modules\//.test(path)) contents.projects.push(resolve(root, path));
    else if (link) contents.links.push([resolve(root, path), resolve(root, resolved)]);
    else if (resolved.startsWith("file:")) contents.attachments.push(resolve(root, resolved.slice("file:".length)));
  }
  return contents;
}

/** pnpm writes its lockfile in one fixed form, and parsing all of it as YAML would take a second. */
function readPnpm(text: string, root: string): Contents {
  const contents: Contents = { projects: [], attachments: [], links: [] };
  const unquote = (value: string): string => value.trim().replace(/^(['"])(.*)\1$/, "$2");
  let section = "";
  let importer = root;
  let name = "";
  for (const line of text.split("\n")) {
    const [, indent = "", key = "", value = ""] = /^( *)('.*?'|\S.*?):(?: (.*))?$/.exec(line) ?? [];
    if (key === "") continue;
    if (indent === "") section = key;
    else if (section === "importers" && indent.length === 2) {
      importer = resolve(root, unquote(key));
      contents.projects.push(importer);
    } else if (key === "version" && unquote(value).startsWith("link:")) {
      const folder = resolve(importer, unquote(value).slice("link:".length));
      contents.projects.push(folder);
      contents.links.push([join(importer, "node_modules", name), folder]);
    } else if (key === "resolution") {
      const path = /(?:directory: |tarball: '?file:)('[^']*'|[^,}']*)/.exec(value)?.[1];
      if (path) contents.attachments.push(resolve(root, unquote(path)));
    } else if (section === "patchedDependencies" && key === "path") {
      contents.attachments.push(resolve(root, unquote(value)));
    } else if (value === "") name = unquote(key);
  }
  contents.attachments.push(...["pnpm-workspace.yaml", ".pnpmfile.cjs", "patches"].map((file) => join(root, file)));
  return contents;
}
