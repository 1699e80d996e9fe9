// What decides a build and no single read shows. For most builds there is nothing, and it leaves their digests alone.

import { resolve } from "node:path";
import { mayHaveWorkingPaths, mayName } from "../../starts/node/code/hints.ts";
import { isFolder } from "../../system/files/lookup.ts";
import { isWithin } from "../../system/files/paths.ts";
import type { BuildContext } from "../builder.ts";
import { isScript } from "../ignored/used.ts";
import type { NodeCheckout, NodeRead } from "./checkout.ts";
import type { InstallRequest } from "./install/inputs.ts";
import { closureOf, copiesAmong, idsNamed, lookUp } from "./lockfiles/signature.ts";
import { looseFilesIn } from "./source-data.ts";

/** The packages through which tracers patch others as they are loaded. */
export const REQUIRE_HOOKS = ["require-in-the-middle", "import-in-the-middle"];

export async function acrossReads(
  reads: readonly NodeRead[],
  request: InstallRequest,
  checkout: NodeCheckout,
  context: BuildContext,
): Promise<unknown[]> {
  const loose = looseFilesThatCount(reads, request, checkout, context);
  return [
    ...(await bundledCopiesOf(reads, checkout)).values(),
    ...(mayLackOwnFiles(reads, checkout) ? ["own files looked for"] : []),
    ...(loose.length > 0 ? [loose] : []),
    ...((await hasTracer(reads, checkout)) ? ["traced packages kept apart"] : []),
  ];
}

/** A new file may be one that the code names. One at the top, such as a saved plan, counts only if that is likely. */
function looseFilesThatCount(
  reads: readonly NodeRead[],
  request: InstallRequest,
  checkout: NodeCheckout,
  context: BuildContext,
): string[] {
  const bundled = reads.flatMap(([kind, location]) => (kind === "file" ? location : []));
  if (bundled.length === 0) return [];
  const loaded = reads.flatMap(([kind, location]) => (kind === "loaded" ? location : []));
  const mayBeNamed = (path: string): boolean =>
    [...bundled, ...loaded].some(
      (location) => (loaded.includes(location) && isFolder(location)) || mayName(checkout.textOf(location), path),
    );
  return looseFilesIn(request, bundled, checkout, context).filter((path) => path.includes("/") || mayBeNamed(path));
}

/** Stores hold bundles with the packages that a tracer should patch, and their records must not be found. */
async function hasTracer(reads: readonly NodeRead[], checkout: NodeCheckout): Promise<boolean> {
  for (const [kind, root, from = "", name = ""] of reads) {
    if (kind !== "bundled" || from === "") continue;
    const lockfile = await checkout.lockfileIn(root);
    if (!REQUIRE_HOOKS.some((hook) => idsNamed(lockfile, hook).length > 0)) continue;
    const locked = lookUp(lockfile, resolve(root, from), name);
    const names = locked.kind === "packages" ? closureOf(lockfile, locked.ids).names : new Set();
    if (REQUIRE_HOOKS.some((hook) => names.has(hook))) return true;
  }
  return false;
}

/** By the folder of each lockfile that has a bundled version twice: which import leads to which copy. */
export async function bundledCopiesOf(
  reads: readonly NodeRead[],
  checkout: NodeCheckout,
): Promise<Map<string, string>> {
  const bundled = reads.flatMap((read) => (read[0] === "bundled" ? [read] : []));
  const found = new Map<string, string>();
  for (const root of new Set(bundled.map(([, folder]) => folder))) {
    const lockfile = await checkout.lockfileIn(root);
    const imports = bundled
      .filter(([, folder]) => folder === root)
      .map(([, , from, name]) => lookUp(lockfile, from === "" ? undefined : resolve(root, from), name));
    const starts = imports.map((locked) => (locked.kind === "packages" ? locked.ids : []));
    const copies = checkout.once(["copies", root, starts], () => copiesAmong(lockfile, starts));
    if (copies !== undefined) found.set(root, copies);
  }
  return found;
}

/**
 * Stores hold bundles that were made without git, and lack the files which code outside the workspace reads. Their
 * lists look like this, and their records must not be found.
 */
function mayLackOwnFiles(reads: readonly NodeRead[], checkout: NodeCheckout): boolean {
  const outside = (kind: NodeRead[0]): string[] =>
    reads.flatMap((read) => (read[0] === kind && !isWithin(checkout.root, read[1]) ? read[1] : []));
  const namesFiles = (location: string): boolean => {
    const text = checkout.textOf(location);
    return /__dirname|__filename|import\.meta|createRequire|require\.resolve/.test(text) || mayHaveWorkingPaths(text);
  };
  return outside("loaded").length === 0 && outside("file").filter(isScript).some(namesFiles);
}
