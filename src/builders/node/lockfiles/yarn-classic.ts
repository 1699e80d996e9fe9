import { dirname, join, resolve } from "node:path";
import { parseSyml } from "@yarnpkg/parsers";
import { type FileSystemAdapter, globSync } from "tinyglobby";
import { listFolder } from "../../../archive/reads/disk.ts";
import { realPathOf } from "../../../system/files/lookup.ts";
import { relativePath } from "../../../system/files/paths.ts";
import { parseFile } from "../../inputs/text-files.ts";
import { type Dependent, packageJsonIn, rangesOf } from "../package-json.ts";
import { addLink, addTarball, emptyContents, type LockContents, type LockedProject } from "./contents.ts";

interface Entry extends Dependent {
  version?: string;
  resolved?: string;
  integrity?: string;
}

/** Yarn 1 locks only what it downloads, so the workspace's members come from package.json. */
export function readYarnClassic(location: string): LockContents {
  const root = dirname(location);
  const entries = Object.entries(parseFile<Record<string, Entry>>(location, parseSyml));
  const contents = emptyContents();
  // The parser repeats an entry for each request that it answers.
  const idOf = (request: string, { version, resolved }: Entry): string =>
    `${/^.[^@]*/.exec(request)?.[0]} ${version} ${resolved ?? request}`;
  const ids = new Map(
    entries.flatMap(([key, entry]) => key.split(/, */).map((request) => [request, idOf(request, entry)])),
  );
  const find = (name: string, range: string): string[] => [ids.get(`${name}@${range}`) ?? []].flat();

  for (const [key, entry] of entries) {
    const { version, resolved, integrity } = entry;
    const edges = new Map(rangesOf(entry).map(([name, range]) => [name, find(name, range)]));
    contents.packages.set(idOf(key, entry), { identity: [version, integrity ?? resolved], edges });
    const [, path, sha1] =
      /^(?:file:|(?=\.{0,2}\/))([^#]*)(?:#(\w+))?/.exec(resolved ?? /^.[^@]*@(.*)/.exec(key)?.[1] ?? "") ?? [];
    const checksum = sha1 && `sha1-${Buffer.from(sha1, "hex").toString("base64")}`;
    if (path !== undefined) addTarball(contents, resolve(root, path), checksum);
  }

  const members = membersOf(root);
  for (const [name, folder] of members) contents.links.set(join(root, "node_modules", name), folder);
  for (const folder of [root, ...members.values()]) {
    const project: LockedProject = { ranges: new Map(), edges: new Map() };
    contents.projects.set(folder, project);
    for (const [name, range] of rangesOf({ ...packageJsonIn(folder), peerDependencies: {} })) {
      const [, protocol = "file", path] = /^(?:(file|link):|(?=\.{0,2}\/))(.*)/.exec(range) ?? [];
      // The lockfile has a member's paths from the root.
      const fromRoot = path === undefined ? undefined : relativePath(root, resolve(folder, path));
      const requests =
        fromRoot === undefined ? [range] : [range, `${protocol}:${fromRoot}`, `${protocol}:./${fromRoot}`];
      const found = requests.flatMap((request) => find(name, request)).slice(0, 1);
      const target = protocol === "link" ? resolve(folder, path ?? "") : found.length === 0 && members.get(name);
      if (target) addLink(contents, join(folder, "node_modules", name), target);
      if (target || found.length > 0) project.ranges.set(name, range);
      project.edges.set(name, target ? [] : found);
    }
  }
  return contents;
}

/** By name. */
function membersOf(root: string): Map<string, string> {
  const { workspaces = [] } = packageJsonIn(root);
  const patterns = (Array.isArray(workspaces) ? workspaces : (workspaces.packages ?? [])).map(
    (pattern) => `${pattern.replace(/\/$/, "")}/package.json`,
  );
  // Through these, what it looks at is in the log of reads.
  const fs = {
    readdirSync: (folder: string) => listFolder(resolve(folder)),
    realpathSync: realPathOf,
  } as unknown as FileSystemAdapter;
  const folders = globSync(patterns, { cwd: root, fs, ignore: ["**/node_modules/**"], expandDirectories: false })
    .sort()
    .map((path) => dirname(resolve(root, path)));
  return new Map(folders.map((folder) => [packageJsonIn(folder).name ?? relativePath(root, folder), folder]));
}
