import { join } from "node:path";
import { ancestors, relativePath } from "../../../system/files/paths.ts";
import { sha256 } from "../../../system/hash.ts";
import { oncePer } from "../../../system/memo.ts";
import { redactUrls } from "../../../system/secrets.ts";
import { rangesOf } from "../package-json.ts";
import type { Edges } from "./contents.ts";
import type { Lockfile } from "./lockfile.ts";

/** What a lockfile has for an import. */
export type Locked =
  | { kind: "link"; folder: string }
  /** Where no package.json lists the name, `ids` are all that hoisting could put within reach. */
  | { kind: "packages"; ids: readonly string[]; isDeclared: boolean }
  | { kind: "absent" };

/** What code in `folder` gets for `name`. Without a folder, a dependency asks that does not list the name. */
export function lookUp(lockfile: Lockfile, folder: string | undefined, name: string): Locked {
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
export function signatureOf(lockfile: Lockfile, locked: Locked, withLayout: boolean): unknown {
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
  if (dependsOnAll) return wholeSignature(lockfile);

  const numbers = new Map([...ids].map((id, number) => [id, number]));
  const rows = [...ids].map((id) => {
    const { identity, edges = new Map() as Edges } = lockfile.packages?.get(id) ?? {};
    const place = hasLayout && (withLayout || !locked.isDeclared) ? id : undefined;
    return [place, identity, [...edges].map(([name, targets]) => [name, targets.map((target) => numbers.get(target))])];
  });
  return sha256(redactUrls(JSON.stringify(rows)));
}

export const wholeSignature = oncePer(({ text }: Lockfile): string => sha256(redactUrls(text)));

/** The packages that `start` leads to, and every name that leads to one of them or that they ask for. */
export function closureOf(lockfile: Lockfile, start: readonly string[]): { ids: Set<string>; names: Set<string> } {
  const ids = new Set(start);
  const names = new Set(
    [...indexOf(lockfile)].flatMap(([name, named]) => (start.some((id) => named.has(id)) ? name : [])),
  );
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
export const disagreementsOf = oncePer(({ root, projects, packageJsons }: Lockfile): string[] =>
  [...packageJsons].flatMap(([folder, packageJson]) => {
    const locked = projects.get(folder)?.ranges ?? new Map<string, string>();
    const declared = new Map(rangesOf(packageJson));
    return [...new Set([...declared.keys(), ...locked.keys()])]
      .filter((name) => declared.get(name) !== locked.get(name))
      .map((name) => redactUrls(`${relativePath(root, folder)} ${name} ${declared.get(name)}`));
  }),
);

export function idsNamed(lockfile: Lockfile, name: string): string[] {
  return [...(indexOf(lockfile).get(name) ?? [])];
}

const indexOf = oncePer((lockfile: Lockfile): Map<string, Set<string>> => {
  const index = new Map<string, Set<string>>();
  for (const { edges } of [...lockfile.projects.values(), ...(lockfile.packages?.values() ?? [])]) {
    for (const [name, ids] of edges) for (const id of ids) index.set(name, (index.get(name) ?? new Set()).add(id));
  }
  return index;
});
