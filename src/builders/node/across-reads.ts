// What decides a build and no single read shows. For most builds there is nothing, and it leaves their digests alone.

import { resolve } from "node:path";
import { mayHaveWorkingPaths } from "../../starts/node/code/hints.ts";
import { isWithin } from "../../system/files/paths.ts";
import type { NodeCheckout, NodeRead } from "./checkout.ts";
import { copiesAmong, lookUp } from "./lockfiles/signature.ts";

export async function acrossReads(reads: readonly NodeRead[], checkout: NodeCheckout): Promise<unknown[]> {
  const copies = [...(await bundledCopiesOf(reads, checkout)).values()];
  return mayLackOwnFiles(reads, checkout) ? [...copies, "own files looked for"] : copies;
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
  const namesFiles = (location: string): boolean =>
    checkout.onDisk(["names files", location], () => {
      const text = String(checkout.disk.bytes(location));
      return /__dirname|__filename|import\.meta|createRequire|require\.resolve/.test(text) || mayHaveWorkingPaths(text);
    });
  return (
    outside("loaded").length === 0 &&
    outside("file")
      .filter((location) => /\.[cm]?[jt]sx?$/.test(location))
      .some(namesFiles)
  );
}
