import { join } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import { ancestors } from "../../files/paths.ts";
import { ShipError } from "../../system/errors.ts";
import { listSome, quote } from "../../system/text.ts";
import type { BuildContext } from "../builder.ts";
import { pruned } from "../inputs/package-files.ts";
import { textOf } from "../inputs/text-files.ts";
import { moveUnder } from "../layer.ts";
import type { NodeOptions } from "./install/inputs.ts";
import type { Modules } from "./install/modules.ts";
import { isListed, type PackageJson, parseJson } from "./package-json.ts";
import { entryPathsOf, siblingFiles, siblingUnbuilt } from "./siblings.ts";

/** A package to ship, and the folder whose code asks for it. */
export interface Need {
  name: string;
  from: string;
  isOptional: boolean;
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

const DEEPEST_NESTING = 40;

export function needsOf(packageJson: PackageJson, from: string): Need[] {
  const { dependencies = {}, optionalDependencies = {}, peerDependencies = {} } = packageJson;
  return Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies })
    .sort()
    .map((name) => ({ name, from, isOptional: name in optionalDependencies || !(name in dependencies) }));
}

/** What Node would find for `name` after an install in the checkout. `owner` holds the node_modules folder. */
export function findPackage(
  { name, from }: Pick<Need, "name" | "from">,
  installs: readonly Modules[],
): { owner: string; location: string; install: Modules } | undefined {
  for (const owner of ancestors(from)) {
    const place = join(owner, "node_modules", name);
    for (const install of installs) {
      const location = install.packages.has(place) ? place : install.lockfile.links.get(place);
      if (location !== undefined) return { owner, location, install };
    }
  }
  return undefined;
}

/** The node_modules folder that `needs` come to: each package finds the version that it would in the checkout. */
export function collectModules(
  needs: readonly Need[],
  installs: readonly Modules[],
  options: NodeOptions,
  context: BuildContext,
): PackageFile[] {
  const root: Placed = { location: "", path: "", parent: undefined, children: new Map() };
  const shipped: PackageFile[][] = [];
  const unbuilt: string[] = [];
  // Breadth first: a package's own dependencies are settled before anything below it looks for them.
  const queue = needs.map((need) => ({ ...need, dependent: root }));
  for (const need of queue) {
    const { dependent, alias: name = need.name } = need;
    if (isListed(options.provided ?? [], need.name)) continue;
    const found = findPackage(need, installs);
    if (found === undefined) {
      if (need.isOptional) continue;
      throw notInstalled(name, dependent);
    }
    const { owner, location, install } = found;
    const chain = chainOf(dependent);
    const visible = chain.find(({ children }) => children.has(name));
    if (visible?.children.get(name)?.location === location) continue;
    if (chain.length > DEEPEST_NESTING) throw endlessNesting(name);

    const files = install.packages.get(location) ?? siblingFiles(install.sourceAt(location), context);
    const packageFile = files.find(({ path }) => path === "package.json");
    const packageJson = (packageFile ? parseJson(textOf(packageFile)) : {}) as PackageJson;
    if (!install.packages.has(location) && lacksItsOutput(packageJson, files)) throw siblingUnbuilt(name, location);

    const parent = visible ? dependent : (chain.find((placed) => placed.location === owner) ?? root);
    const placed: Placed = { location, path: `${parent.path}node_modules/${name}/`, parent, children: new Map() };
    parent.children.set(name, placed);
    shipped.push(moveUnder(placed.path, files));
    queue.push(...needsOf(packageJson, location).map((next) => ({ ...next, dependent: placed })));
    if (!options.scripts && lacksItsBinary(packageJson, files)) unbuilt.push(quote(name));
  }
  if (unbuilt.length > 0) {
    context.warn(
      "install-script-skipped",
      `the install script of ${listSome(unbuilt)} was not run; if it is needed, set build.scripts to true`,
    );
  }
  return pruned(shipped.flat(), options.prune);
}

function chainOf(placed: Placed): Placed[] {
  return placed.parent ? [placed, ...chainOf(placed.parent)] : [placed];
}

/** Whether every entry is in a folder, such as dist, that is not there. */
function lacksItsOutput(packageJson: PackageJson, files: readonly PackageFile[]): boolean {
  const folders = entryPathsOf(packageJson).map((entry) => /^[^/*]+\//.exec(entry)?.[0] ?? "");
  return folders.length > 0 && !files.some(({ path }) => folders.some((folder) => path.startsWith(folder)));
}

function lacksItsBinary({ scripts, optionalDependencies }: PackageJson, files: readonly PackageFile[]): boolean {
  const compiles = scripts?.install !== undefined || files.some(({ path }) => path === "binding.gyp");
  return compiles && optionalDependencies === undefined && !files.some(({ path }) => path.endsWith(".node"));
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
