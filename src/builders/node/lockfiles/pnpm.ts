import { dirname, join, resolve } from "node:path";
import { type PnpmSettings, packageJsonIn, type Ranges } from "../package-json.ts";
import { addLink, addTarball, type Edges, emptyContents, type LockContents, unusableLockfile } from "./contents.ts";
import { readYamlFile } from "./yaml.ts";

type Importer = Partial<Record<"dependencies" | "devDependencies" | "optionalDependencies", Record<string, Specified>>>;

interface Specified {
  specifier: string;
  version: string;
}

interface PnpmLock extends Importer {
  lockfileVersion: string | number;
  importers: Record<string, Importer>;
  packages: Record<string, { resolution?: { directory?: string; tarball?: string; integrity?: string } }>;
  /** One for each set of peers that a package is used with. */
  snapshots: Record<string, { dependencies?: Ranges; optionalDependencies?: Ranges }>;
}

export function readPnpm(location: string): LockContents {
  const root = dirname(location);
  const lock = readYamlFile<PnpmLock>(location);
  const { importers = { ".": lock }, packages = {}, snapshots = {} } = lock;
  const format = Number(lock.lockfileVersion);
  if (!(format >= 6)) {
    throw unusableLockfile(location, "is not in the format of pnpm 8 or later", "run pnpm install, and commit it");
  }
  const contents = emptyContents();
  // An alias has the real name in its version.
  const edgesOf = (versions: [string, string][]): Edges =>
    new Map(versions.map(([name, version]) => [name, [`${name}@${version}`, version].filter((id) => id in snapshots)]));

  for (const [path, { dependencies, devDependencies, optionalDependencies }] of Object.entries(importers)) {
    const folder = resolve(root, path);
    const specified = Object.entries({ ...devDependencies, ...dependencies, ...optionalDependencies });
    contents.projects.set(folder, {
      ranges: new Map(specified.map(([name, { specifier }]) => [name, String(specifier)])),
      edges: edgesOf(specified.map(([name, { version }]) => [name, version])),
    });
    for (const [name, { version }] of specified) {
      const target = /^link:(.*)/.exec(version)?.[1];
      if (target !== undefined) addLink(contents, join(folder, "node_modules", name), resolve(folder, target));
    }
  }
  for (const [id, { dependencies, optionalDependencies }] of Object.entries(snapshots)) {
    const identity = [id, packages[id.replace(/\(.*/, "")]?.resolution];
    contents.packages.set(id, {
      identity,
      edges: edgesOf(Object.entries({ ...dependencies, ...optionalDependencies })),
    });
  }
  for (const { resolution: { directory, tarball, integrity } = {} } of Object.values(packages)) {
    if (directory !== undefined) contents.attachments.push(resolve(root, directory));
    if (tarball?.startsWith("file:")) addTarball(contents, resolve(root, tarball.slice("file:".length)), integrity);
  }
  contents.attachments.push(...settingsFiles(root));
  return format >= 9 ? contents : { ...contents, packages: undefined };
}

function settingsFiles(root: string): string[] {
  const workspaceFile = join(root, "pnpm-workspace.yaml");
  const settings = { ...packageJsonIn(root).pnpm, ...readYamlFile<PnpmSettings>(workspaceFile) };
  const hooks = [settings.pnpmfile ?? [".pnpmfile.cjs", ".pnpmfile.mjs"]].flat().map(String);
  return [
    workspaceFile,
    ...[...hooks, ...Object.values(settings.patchedDependencies ?? {})].map((path) => resolve(root, path)),
  ];
}
