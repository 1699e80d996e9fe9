import { isListed } from "../../starts/node/specifiers.ts";
import { ancestors, relativePath } from "../../system/files/paths.ts";
import type { NodeCheckout, NodeRead } from "./checkout.ts";
import { type WantedPackage, wantedBy } from "./closure.ts";
import type { NodeLockfile } from "./lockfiles/lockfile.ts";
import { closureOf, type LockedImport, lookUp } from "./lockfiles/signature.ts";
import { entryPathsOf, outputsAmong } from "./siblings.ts";

/** A lockfile's answer to an import. */
export interface Answer {
  lockfile: NodeLockfile;
  locked: LockedImport;
}

/**
 * Asks the lockfiles for an import of the user's code, in Node's order, until one has it. `inUse` may have a folder
 * outside their own as a project.
 */
export async function askLockfiles(
  { name, from }: Pick<WantedPackage, "name" | "from">,
  inUse: readonly NodeLockfile[],
  checkout: NodeCheckout,
): Promise<Answer[]> {
  const linking = inUse.filter(({ projects }) => [...ancestors(from)].some((above) => projects.has(above)));
  const answers: Answer[] = [];
  for (const root of new Set([...checkout.lockedFoldersAbove(from), ...linking.map((each) => each.root)])) {
    const lockfile = await checkout.lockfileIn(root);
    const locked = lookUp(lockfile, from, name);
    answers.push({ lockfile, locked });
    if (locked.kind !== "absent") break;
  }
  return answers;
}

export function readsOfAnswers(
  kind: "bundled" | "shipped",
  { name, from }: Pick<WantedPackage, "name" | "from">,
  answers: readonly Answer[],
): NodeRead[] {
  return answers.flatMap(({ lockfile: { root }, locked }): NodeRead[] => [
    [kind, root, relativePath(root, from), name],
    ...(locked.kind === "packages" ? [["install", root] as const] : []),
  ]);
}

/** What shipping `needs` as folders depends on, and the lockfiles to install. Nothing need be installed to know it. */
export async function traceShipped(
  needs: readonly WantedPackage[],
  {
    inUse,
    provided,
    checksOutput,
  }: { inUse: readonly NodeLockfile[]; provided: readonly string[]; checksOutput: boolean },
  checkout: NodeCheckout,
): Promise<{ reads: NodeRead[]; lockfiles: Set<NodeLockfile> }> {
  const reads: NodeRead[] = [];
  const lockfiles = new Set(inUse);
  const siblings = new Set<string>();
  const queue: Pick<WantedPackage, "name" | "from">[] = [...needs];
  for (const need of queue) {
    if (isListed(provided, need.name)) continue;
    const answers = await askLockfiles(need, [...lockfiles], checkout);
    reads.push(...readsOfAnswers("shipped", need, answers));
    const { lockfile, locked } = answers.at(-1) ?? {};
    if (lockfile === undefined || locked === undefined || locked.kind === "absent") continue;
    lockfiles.add(lockfile);
    // A package from the registry may have a workspace package as its peer.
    const names = locked.kind === "packages" ? [...closureOf(lockfile, locked.ids).names] : [];
    for (const linked of [locked, ...names.map((name) => lookUp(lockfile, undefined, name))]) {
      if (linked.kind !== "link" || siblings.has(linked.folder)) continue;
      const { folder } = linked;
      const packageJson = lockfile.packageJsons.get(folder) ?? {};
      siblings.add(folder);
      reads.push(
        ["sibling", folder],
        ...(checksOutput ? readsOfOutput(folder, entryPathsOf(packageJson), checkout) : []),
      );
      queue.push(...wantedBy(packageJson, folder));
    }
  }
  return { reads, lockfiles };
}

/** `paths` are files of the workspace package in `folder` that are used. */
export function readsOfOutput(folder: string, paths: readonly string[], checkout: NodeCheckout): NodeRead[] {
  const tops = [...new Set(paths.map((path) => path.replace(/\/.*/, "")))].sort();
  const outputs =
    tops.length > 0 ? checkout.once(["ignored", folder, tops], () => outputsAmong(folder, tops, checkout)) : [];
  return outputs.map((name) => ["output", folder, name]);
}
