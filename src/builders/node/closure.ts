import { basename, dirname, join, posix } from "node:path";
import { linkFile, type PackageFile } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";
import { isListed } from "../../starts/node/specifiers.ts";
import { ShipError } from "../../system/errors.ts";
import { ancestors } from "../../system/files/paths.ts";
import { oncePer } from "../../system/memo.ts";
import { quote } from "../../system/text.ts";
import type { BuildContext } from "../builder.ts";
import { pruned } from "../inputs/package-files.ts";
import { textOf } from "../inputs/text-files.ts";
import { moveUnder } from "../layer.ts";
import type { NodeOptions } from "./install/inputs.ts";
import type { NodeModules } from "./install/modules.ts";
import { originalsAmong } from "./instances.ts";
import { type PackageJson, parseJson } from "./package-json.ts";
import { entryPathsOf, siblingFiles, siblingUnbuilt } from "./siblings.ts";

/** A package to ship, and the folder whose code asks for it. */
export interface WantedPackage {
  name: string;
  from: string;
  isOptional: boolean;
  /** Whether only bundled packages import it, each of which is meant to work without it. */
  isDispensable?: boolean;
  /** The name of its folder, where another version has its own. */
  alias?: string | undefined;
}

/** A package as it is placed in the zip. The function itself is the root, with no parent. */
interface Placed {
  /** Where an install in the checkout would have put it. */
  location: string;
  /** "" or ends in `/`. */
  path: string;
  parent: Placed | undefined;
  children: Map<string, Placed>;
}

/** A package that is shipped as a folder. */
export interface ShippedPackage {
  name: string;
  /** Its folder in the zip, with a final `/`. */
  path: string;
  /** Where an install in the checkout would have put it. */
  place: string;
  packageJson: PackageJson;
  /** From its folder. */
  files: readonly PackageFile[];
  /** False for a workspace package. */
  isInstalled: boolean;
  /** Whether the function is meant to run without it. */
  isOptional: boolean;
  /** The names of the packages that lead to it. */
  via: string[];
  /** Its optional dependencies that are not installed. */
  absent: string[];
  /** The folders that a script made for it in node_modules, such as `.prisma`. */
  generated: string[];
}

interface Layout {
  packages: ShippedPackage[];
  links: PackageFile[];
}

/** See `originalsOf`. */
type Originals = ReadonlyMap<string, string>;

const DEEPEST_NESTING = 40;

export function wantedBy(packageJson: PackageJson, from: string): WantedPackage[] {
  const { dependencies = {}, optionalDependencies = {}, peerDependencies = {} } = packageJson;
  return Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies })
    .sort()
    .map((name) => ({ name, from, isOptional: name in optionalDependencies || !(name in dependencies) }));
}

/** What Node would find for `name` after an install in the checkout. `owner` holds the node_modules folder. */
export function findPackage(
  { name, from }: Pick<WantedPackage, "name" | "from">,
  installs: readonly NodeModules[],
): { owner: string; location: string; install: NodeModules } | undefined {
  for (const owner of ancestors(from)) {
    const place = join(owner, "node_modules", name);
    for (const install of installs) {
      const location = install.packages.has(place) ? place : install.lockfile.links.get(place);
      if (location !== undefined) return { owner, location, install };
    }
  }
  return undefined;
}

/**
 * The node_modules folder that `needs` come to: each package finds the version that it would in the checkout. An
 * optional peer is left out if `isTool` says that only development installs it.
 */
export async function collectModules(
  needs: readonly WantedPackage[],
  installs: readonly NodeModules[],
  options: NodeOptions,
  context: BuildContext,
  isTool: (name: string) => boolean = () => false,
): Promise<{ files: PackageFile[]; packages: ShippedPackage[] }> {
  const place = (originals: Originals): Layout =>
    placePackages(needs, installs, { options, isTool, originals }, context);
  let layout: Layout;
  try {
    layout = place(new Map());
    const originals = await originalsAmong(layout.packages, installs, context);
    if (originals.size > 0) layout = place(originals);
  } finally {
    // Damage to the cache is the cause of any other failure.
    for (const install of installs) await install.requireIntact();
  }
  const { packages, links } = layout;
  const files = packages.flatMap(({ path, files }) => moveUnder(path, files));
  return { files: pruned([...files, ...links], options.prune), packages };
}

function placePackages(
  needs: readonly WantedPackage[],
  installs: readonly NodeModules[],
  { options, isTool, originals }: { options: NodeOptions; isTool(name: string): boolean; originals: Originals },
  context: BuildContext,
): Layout {
  const root: Placed = { location: "", path: "", parent: undefined, children: new Map() };
  const packages: ShippedPackage[] = [];
  const links: PackageFile[] = [];
  // Breadth first: a package's own dependencies are settled before anything below it looks for them.
  const queue = needs.map((need): WantedPackage & { dependent: Placed; by?: ShippedPackage } => ({
    ...need,
    dependent: root,
  }));
  for (const need of queue) {
    const { dependent, by, alias: name = need.name } = need;
    if (by?.packageJson.peerDependenciesMeta?.[name]?.optional && !by.packageJson.dependencies?.[name] && isTool(name))
      continue;
    if (isListed(options.provided ?? [], need.name)) continue;
    const found = findPackage(need, installs);
    if (found === undefined) {
      by?.absent.push(name);
      if (need.isOptional) continue;
      throw notInstalled(name, dependent);
    }
    const { owner, install } = found;
    const location = originals.get(found.location) ?? found.location;
    const isShared = originals.has(location);
    const chain = chainOf(dependent);
    const visible = chain.find(({ children }) => children.has(name));
    if (visible?.children.get(name)?.location === location) continue;
    if (chain.length > DEEPEST_NESTING) throw endlessNesting(name);

    const files = install.filesAt(location) ?? siblingFiles(install.sourceAt(location), context);
    const packageFile = files.find(({ path }) => path === "package.json");
    const packageJson = (packageFile ? parseJson(textOf(packageFile)) : {}) as PackageJson;
    if (!install.packages.has(location) && lacksItsOutput(packageJson, files)) throw siblingUnbuilt(name, location);

    const parent = visible ? dependent : (chain.find((placed) => !isShared && placed.location === owner) ?? root);
    const placed: Placed = { location, path: `${parent.path}node_modules/${name}/`, parent, children: new Map() };
    parent.children.set(name, placed);
    // Another version has its name at the top, so only a link can keep it one.
    const first = isShared ? packages.find(({ place }) => place === location) : undefined;
    if (first) {
      links.push(
        linkFile(placed.path.slice(0, -1), posix.relative(`/${posix.dirname(placed.path)}`, `/${first.path}`)),
      );
      continue;
    }
    const shipped: ShippedPackage = {
      name: need.name,
      path: placed.path,
      place: location,
      packageJson,
      files,
      isInstalled: install.packages.has(location),
      isOptional: by ? need.isOptional || by.isOptional : need.isDispensable === true,
      via: by ? [...by.via, by.name] : [],
      absent: [],
      generated: generatedFor(files, owner, install),
    };
    packages.push(shipped);
    const generated = shipped.generated.map((folder) => ({ name: folder, from: location, isOptional: true }));
    queue.push(
      ...[...wantedBy(packageJson, location), ...generated].map((next) => ({
        ...next,
        dependent: placed,
        by: shipped,
      })),
    );
  }
  return { packages, links };
}

/** See `isGenerated`. */
function generatedFor(files: readonly PackageFile[], owner: string, install: NodeModules): string[] {
  return generatedIn(install)
    .filter((place) => dirname(place) === join(owner, "node_modules"))
    .map((place) => basename(place))
    .filter((name) => files.some((file) => /\.[cm]?js$/.test(file.path) && bytesOf(file).includes(`${name}/`)));
}

const generatedIn = oncePer(({ packages }: NodeModules): string[] =>
  [...packages.keys()].filter((place) => basename(place).startsWith(".")),
);

function chainOf(placed: Placed): Placed[] {
  return placed.parent ? [placed, ...chainOf(placed.parent)] : [placed];
}

/** Whether every entry is in a folder, such as dist, that is not there. */
function lacksItsOutput(packageJson: PackageJson, files: readonly PackageFile[]): boolean {
  const folders = entryPathsOf(packageJson).map((entry) => /^[^/*]+\//.exec(entry)?.[0] ?? "");
  return folders.length > 0 && !files.some(({ path }) => folders.some((folder) => path.startsWith(folder)));
}

function notInstalled(name: string, { path }: Placed): ShipError {
  return new ShipError({
    code: "dependency-missing",
    message: `${quote(name)}${path ? `, which ${quote(path)} needs,` : ""} is not in the lockfile`,
    fix: "add it to dependencies and update the lockfile; if the runtime or a layer has it, list it in build.provided",
  });
}

function endlessNesting(name: string): ShipError {
  return new ShipError({
    code: "dependency-cycle",
    message: `versions of ${quote(name)} depend on each other in a way that plain folders cannot hold`,
    fix: "run npm dedupe or pnpm dedupe, or bundle the function",
  });
}
