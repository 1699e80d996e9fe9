import { dirname, posix, resolve } from "node:path";
import { parseFile } from "../../inputs/text-files.ts";
import { type Dependent, rangesOf } from "../package-json.ts";
import { addLink, addTarball, type Edges, emptyContents, type LockContents } from "./contents.ts";

interface Entry extends Dependent {
  name?: string;
  version?: string;
  resolved?: string;
  integrity?: string;
  link?: boolean;
}

interface NpmLock {
  /** By where each is installed. */
  packages?: Record<string, Entry>;
  /** All that npm 6 wrote. */
  dependencies?: Record<string, Entry>;
}

export function readNpm(location: string): LockContents {
  const root = dirname(location);
  const { packages, dependencies = {} } = parseFile<NpmLock>(location, JSON.parse);
  if (packages === undefined) return readOldNpm(root, dependencies);
  const contents = emptyContents();
  const edgesOf = (path: string, entry: Entry): Edges =>
    new Map(rangesOf(entry).map(([name]) => [name, find(packages, path, name)]));
  for (const [path, entry] of Object.entries(packages)) {
    const { name, version, resolved = "", integrity, link } = entry;
    if (!/(^|\/)node_modules\//.test(path)) {
      contents.projects.set(resolve(root, path), { ranges: new Map(rangesOf(entry)), edges: edgesOf(path, entry) });
    } else if (link) {
      contents.links.set(resolve(root, path), resolve(root, resolved));
    } else {
      contents.packages.set(path, { identity: [name, version, integrity ?? resolved], edges: edgesOf(path, entry) });
      if (resolved.startsWith("file:")) addTarball(contents, resolve(root, resolved.slice("file:".length)), integrity);
    }
  }
  return contents;
}

/** The lockfile is the layout, so Node's own search tells which entry is meant. */
function find(packages: Record<string, Entry>, from: string, name: string): string[] {
  for (let folder = from || "."; ; folder = posix.dirname(folder)) {
    const path = folder === "." ? `node_modules/${name}` : `${folder}/node_modules/${name}`;
    if (packages[path]) return packages[path].link ? [] : [path];
    if (folder === ".") return [];
  }
}

function readOldNpm(root: string, dependencies: Record<string, Entry>): LockContents {
  const contents: LockContents = { ...emptyContents(), packages: undefined };
  for (const [name, { version = "", integrity }] of Object.entries(dependencies)) {
    if (!version.startsWith("file:")) continue;
    const location = resolve(root, version.slice("file:".length));
    if (integrity) addTarball(contents, location, integrity);
    else addLink(contents, resolve(root, "node_modules", name), location);
  }
  return contents;
}
