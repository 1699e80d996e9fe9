import { join, posix } from "node:path";
import { ancestors, relativePath } from "../../../system/files/paths.ts";
import { sha256 } from "../../../system/hash.ts";
import { oncePer, remember } from "../../../system/memo.ts";
import { redactUrls } from "../../../system/secrets.ts";
import { rangesOf } from "../package-json.ts";
import type { Edges } from "./contents.ts";
import type { NodeLockfile } from "./lockfile.ts";

/** What a lockfile has for an import. */
export type LockedImport =
  | { kind: "link"; folder: string }
  /** Where no package.json lists the name, `ids` are all that hoisting could put within reach. */
  | { kind: "packages"; ids: readonly string[]; isDeclared: boolean }
  | { kind: "absent" };

/** What code in `folder` gets for `name`. Without a folder, a dependency asks that does not list the name. */
export function lookUp(lockfile: NodeLockfile, folder: string | undefined, name: string): LockedImport {
  for (const above of ancestors(folder ?? lockfile.root)) {
    const ids = folder === undefined ? [] : (lockfile.projects.get(above)?.edges.get(name) ?? []);
    if (ids.length > 0) return { kind: "packages", ids, isDeclared: true };
    const target = lockfile.links.get(join(above, "node_modules", name));
    if (target !== undefined) return { kind: "link", folder: target };
  }
  const ids = idsNamed(lockfile, name);
  const isLocked = lockfile.packages ? ids.length > 0 : lockfile.text.includes(name);
  return isLocked ? { kind: "packages", ids, isDeclared: false } : { kind: "absent" };
}

/**
 * The part of the lockfile that an import depends on: the package, and all that it needs. `withLayout` is for
 * packages that are shipped as folders, whose places count too.
 */
export function signatureOf(lockfile: NodeLockfile, locked: LockedImport, withLayout: boolean): unknown {
  if (locked.kind === "absent") return null;
  if (locked.kind === "link") return { link: relativePath(lockfile.root, locked.folder) };
  const { ids, names } = closureOf(lockfile, locked.ids);
  // Only npm locks the layout. The others choose which version to hoist by looking at all of the lockfile.
  const hasLayout = lockfile.manager === "npm";
  const isContested = (name: string): boolean => idsNamed(lockfile, name).length > 1;
  const dependsOnAll =
    lockfile.packages === undefined ||
    (!locked.isDeclared && locked.ids.length > 1) ||
    (withLayout && !hasLayout && [...names].some(isContested));
  // Stores hold zips in which such a package is there twice, under the signature alone.
  const mayBeTwice =
    withLayout &&
    hasOneInstance(lockfile) &&
    [...names].some(
      (name) =>
        isContested(name) && idsNamed(lockfile, name).some((id) => ids.has(id) && dependentsOf(lockfile, id) > 1),
    );
  if (dependsOnAll) return mayBeTwice ? [wholeSignature(lockfile), "once"] : wholeSignature(lockfile);

  const numbers = new Map([...ids].map((id, number) => [id, number]));
  const rows = [...ids].map((id) => {
    const { identity, edges = new Map() as Edges } = lockfile.packages?.get(id) ?? {};
    const place = hasLayout && (withLayout || !locked.isDeclared) ? id : undefined;
    return [place, identity, [...edges].map(([name, targets]) => [name, targets.map((target) => numbers.get(target))])];
  });
  return sha256(redactUrls(JSON.stringify(rows)));
}

/** Whether each locked package is loaded once, where npm, Bun and Yarn 1 may install it in several places. */
export function hasOneInstance({ manager }: NodeLockfile): boolean {
  return manager === "pnpm" || manager === "yarn";
}

/**
 * Two imports may lead to one copy of a version, or each to its own, with its own classes and state. Undefined unless
 * there are such copies; otherwise a digest of which import leads to which.
 */
export function copiesAmong(lockfile: NodeLockfile, imports: readonly (readonly string[])[]): string | undefined {
  if (lockfile.manager !== "npm" && lockfile.manager !== "bun") return undefined;
  const closures = imports.map((start) => [...closureOf(lockfile, start).ids]);
  const numbers = new Map([...new Set(closures.flat())].map((id, number) => [id, number]));
  const versions = new Map<string, { copies: Set<string>; importers: Set<string> }>();
  for (const [index, closure] of closures.entries()) {
    for (const id of closure) {
      // An npm entry has its name only in its path.
      const version = JSON.stringify([posix.basename(id), lockfile.packages?.get(id)?.identity]);
      const { copies, importers } = remember(versions, version, () => ({
        copies: new Set<string>(),
        importers: new Set<string>(),
      }));
      copies.add(id);
      importers.add(String(imports[index]));
    }
  }
  if (![...versions.values()].some(({ copies, importers }) => copies.size > 1 && importers.size > 1)) return undefined;
  return sha256(JSON.stringify(closures.map((closure) => closure.map((id) => numbers.get(id)))));
}

function dependentsOf({ projects, packages = new Map() }: NodeLockfile, id: string): number {
  const all: { edges: Edges }[] = [...projects.values(), ...packages.values()];
  return all.filter(({ edges }) => [...edges.values()].some((ids) => ids.includes(id))).length;
}

export const wholeSignature = oncePer(({ text }: NodeLockfile): string => sha256(redactUrls(text)));

/** The packages that `start` leads to, and every name that leads to one of them or that they ask for. */
export function closureOf(lockfile: NodeLockfile, start: readonly string[]): { ids: Set<string>; names: Set<string> } {
  const ids = new Set(start);
  const names = new Set<string>();
  for (const [name, named] of indexOf(lockfile)) if (start.some((id) => named.has(id))) names.add(name);
  for (const id of ids) {
    for (const [name, targets] of lockfile.packages?.get(id)?.edges ?? []) {
      names.add(name);
      // Yarn does not lock what a peer resolves to.
      const isOpenPeer = targets.length === 0 && lockfile.manager !== "npm";
      for (const target of isOpenPeer ? idsNamed(lockfile, name) : targets) ids.add(target);
    }
  }
  return { ids, names };
}

/**
 * Where package.json says something else than the lockfile. Overrides can make that legitimate, so the installer is
 * the judge; but it must be asked again when this list changes.
 */
export const disagreementsOf = oncePer(({ root, projects, packageJsons }: NodeLockfile): string[] =>
  [...packageJsons].flatMap(([folder, packageJson]) => {
    const locked = projects.get(folder)?.ranges ?? new Map<string, string>();
    const declared = new Map(rangesOf(packageJson));
    return [...new Set([...declared.keys(), ...locked.keys()])]
      .filter((name) => declared.get(name) !== locked.get(name))
      .map((name) => redactUrls(`${relativePath(root, folder)} ${name} ${declared.get(name)}`));
  }),
);

export function idsNamed(lockfile: NodeLockfile, name: string): string[] {
  return [...(indexOf(lockfile).get(name) ?? [])];
}

const indexOf = oncePer((lockfile: NodeLockfile): Map<string, Set<string>> => {
  const index = new Map<string, Set<string>>();
  for (const { edges } of [...lockfile.projects.values(), ...(lockfile.packages?.values() ?? [])]) {
    for (const [name, ids] of edges) for (const id of ids) index.set(name, (index.get(name) ?? new Set()).add(id));
  }
  return index;
});
