import { join } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import type { Architecture } from "../../lambda/runtimes.ts";
import { ShipError } from "../../system/errors.ts";
import { ancestors } from "../../system/files.ts";
import { listSome, quote } from "../../system/text.ts";
import type { BuildContext } from "../builder.ts";
import { moveUnder } from "../layer.ts";
import { LOCAL_STATE } from "../shared/input-files.ts";
import { pruned } from "../shared/package-files.ts";
import { textOf } from "../shared/text-files.ts";
import { withoutTokens } from "../shared/tokens.ts";
import { cpuOf, type InstallRequest, type Modules } from "./install.ts";
import { isListed, type PackageJson, parseJson } from "./package-json.ts";

/** A package to ship, and the folder whose code asks for it. */
export interface Need {
  name: string;
  from: string;
  isOptional: boolean;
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

export const NOT_SHIPPED = [...LOCAL_STATE, "package-lock.json", "npm-shrinkwrap.json", "pnpm-*.yaml", "yarn.lock"];

const DEEPEST_NESTING = 40;

export function needsOf(packageJson: PackageJson, from: string): Need[] {
  const { dependencies = {}, optionalDependencies = {}, peerDependencies = {} } = packageJson;
  return Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies })
    .sort()
    .map((name) => ({ name, from, isOptional: name in optionalDependencies || !(name in dependencies) }));
}

export function siblingFiles(folder: string, context: BuildContext): PackageFile[] {
  return context.scanner.scan([{ from: folder, to: "" }], { exclude: NOT_SHIPPED }).files.map(withoutTokens);
}

/** The node_modules folder that `needs` come to: each package finds the version that it would in the checkout. */
export function collectModules(
  needs: readonly Need[],
  installs: readonly Modules[],
  { architecture, options }: InstallRequest,
  context: BuildContext,
): PackageFile[] {
  const packages = groupByPackage(installs);
  const links = new Map(installs.flatMap(({ lockfile }) => [...lockfile.links]));
  const isInstalled = (place: string): boolean => links.has(place) || packages.has(place);
  const root: Placed = { location: "", path: "", parent: undefined, children: new Map() };
  const shipped: PackageFile[][] = [];
  const unbuilt: string[] = [];
  // Breadth first: a package's own dependencies are settled before anything below it looks for them.
  const queue = needs.map((need) => ({ ...need, dependent: root }));
  for (const { name, from, isOptional, dependent } of queue) {
    if (isListed(options.provided ?? [], name)) continue;
    const owner = [...ancestors(from)].find((folder) => isInstalled(join(folder, "node_modules", name)));
    if (owner === undefined) {
      if (isOptional) continue;
      throw notInstalled(name, dependent);
    }
    const place = join(owner, "node_modules", name);
    const location = links.get(place) ?? place;
    const chain = chainOf(dependent);
    const visible = chain.find(({ children }) => children.has(name));
    if (visible?.children.get(name)?.location === location) continue;

    const files = packages.get(location) ?? siblingFiles(location, context);
    const packageFile = files.find(({ path }) => path === "package.json");
    const packageJson = (packageFile ? parseJson(textOf(packageFile)) : {}) as PackageJson;
    if (isOptional && !runsOn(architecture, packageJson)) continue;
    if (chain.length > DEEPEST_NESTING) throw endlessNesting(name);

    const parent = visible ? dependent : (chain.find((placed) => placed.location === owner) ?? root);
    const placed: Placed = { location, path: `${parent.path}node_modules/${name}/`, parent, children: new Map() };
    parent.children.set(name, placed);
    shipped.push(moveUnder(placed.path, files));
    queue.push(...needsOf(packageJson, location).map((need) => ({ ...need, dependent: placed })));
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

/** Each package's files without those nested in it, by where the package would be in the checkout. */
function groupByPackage(installs: readonly Modules[]): Map<string, PackageFile[]> {
  const packages = new Map<string, PackageFile[]>();
  for (const { top, files } of installs) {
    const groups = new Map<string, PackageFile[]>();
    for (const file of files) {
      // A node_modules folder deeper in a package, such as dist/node_modules, is part of that package.
      const folder = /^.*?(?:(?:^|(?<=\/))node_modules\/(?:@[^/]+\/)?[^/]+\/)+/.exec(file.path)?.[0] ?? "";
      const group = groups.get(folder) ?? [];
      groups.set(folder, group);
      group.push({ ...file, path: file.path.slice(folder.length) });
    }
    for (const [folder, group] of groups) packages.set(join(top, folder.slice(0, -1)), group);
  }
  return packages;
}

function chainOf(placed: Placed): Placed[] {
  return placed.parent ? [placed, ...chainOf(placed.parent)] : [placed];
}

/** Installers differ in this: a lockfile from an older npm, for one, does not record `libc`. */
function runsOn(architecture: Architecture, { os, cpu, libc }: PackageJson): boolean {
  const allows = (field: string | string[] = [], value: string): boolean => {
    const list = [field].flat();
    const named = list.filter((item) => !item.startsWith("!") && item !== "any");
    return !list.includes(`!${value}`) && (named.length === 0 || named.includes(value));
  };
  return allows(os, "linux") && allows(cpu, cpuOf(architecture)) && allows(libc, "glibc");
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
