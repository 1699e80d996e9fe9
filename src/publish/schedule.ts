import { mapConcurrently } from "../system/concurrency.ts";
import type { Package } from "../workspace/workspace.ts";
import type { Pipeline } from "./pipeline.ts";

// The Node builder makes one esbuild pass of the bundles that are asked for at the same time.
const NODE_PACKAGES_AT_ONCE = 32;

/** Runs `work` on each package. After a failure no other starts, and those under way are waited for. */
export async function forEachPackage(
  packages: readonly Package[],
  { store }: Pipeline,
  work: (pkg: Package) => Promise<void>,
): Promise<void> {
  const errors: unknown[] = [];
  const run = async (pkg: Package): Promise<void> => {
    if (errors.length === 0) await work(pkg).catch((error) => errors.push(error));
  };
  const others = packages.filter((pkg) => !usesNode(pkg));
  await Promise.all([
    mapConcurrently(packages.filter(usesNode), NODE_PACKAGES_AT_ONCE, run),
    mapConcurrently(others, store.concurrency, run),
  ]);
  if (errors.length > 0) throw errors[0];
}

function usesNode(pkg: Package): boolean {
  return pkg.kind === "source" && pkg.build.use === "node";
}
