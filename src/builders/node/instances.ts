import { remember } from "../../system/memo.ts";
import type { BuildContext } from "../builder.ts";
import { digestOf } from "../inputs/package-files.ts";
import type { NodeModules } from "./install/modules.ts";
import { hasOneInstance, idsNamed } from "./lockfiles/signature.ts";
import { packageJsonIn } from "./package-json.ts";

/**
 * pnpm and Yarn lock one instance of a version, and a flat layout may need it in several places. Taking each would
 * break singletons, and make the zip depend on what else is in the lockfile. This maps each of the `copies` of `name`
 * that has a twin to the first of them.
 */
export async function originalsOf(
  name: string,
  copies: readonly string[],
  modules: NodeModules,
  context: BuildContext,
): Promise<[copy: string, original: string][]> {
  const { lockfile } = modules;
  const ids = idsNamed(lockfile, name);
  if (copies.length < 2 || ids.length === 0 || copies.some((place) => !modules.packages.has(place))) return [];
  // Equal files are different instances when they are used with different peers, which only pnpm locks.
  const differByPeers =
    lockfile.manager === "pnpm"
      ? new Set(ids.map((id) => id.replace(/\(.*/, ""))).size < ids.length
      : copies.some((place) => packageJsonIn(modules.inCache(place)).peerDependencies);
  if (differByPeers) return [];
  const digests = await Promise.all(copies.map((place) => digestOf(modules.filesAt(place) ?? [], context)));
  return copies.flatMap((place, index) => {
    const twins = copies.filter((_, other) => digests[other] === digests[index]);
    return twins.length > 1 ? [[place, twins[0] as string] as [string, string]] : [];
  });
}

/** For packages that are shipped as folders. */
export async function originalsAmong(
  packages: readonly { name: string; place: string }[],
  installs: readonly NodeModules[],
  context: BuildContext,
): Promise<Map<string, string>> {
  const found = installs
    .filter(({ lockfile }) => hasOneInstance(lockfile))
    .flatMap((install) => {
      const copies = new Map<string, string[]>();
      for (const { name, place } of packages)
        if (install.packages.has(place)) remember(copies, name, (): string[] => []).push(place);
      return [...copies].map(([name, places]) => originalsOf(name, places, install, context));
    });
  return new Map((await Promise.all(found)).flat());
}
