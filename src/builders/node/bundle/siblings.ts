import { dirname } from "node:path";
import { ancestors, isWithin, relativePath } from "../../../system/files/paths.ts";
import type { NodeRead } from "../checkout.ts";
import { readsOfOutput } from "../locked-reads.ts";
import { packageJsonIn } from "../package-json.ts";
import type { BundleJob } from "./job.ts";

/** For each other package of the workspace among `ownFiles`: that the build output which was bundled is current. */
export function readsOfSiblingOutput(ownFiles: readonly string[], { request, checkout }: BundleJob): NodeRead[] {
  const isAroundSource = (folder: string): boolean => isWithin(folder, request.source);
  const isProject = (folder: string): boolean =>
    checkout.once(["named", folder], () => packageJsonIn(folder).name !== undefined);
  const siblings = new Map<string, string[]>();
  // TypeScript is not build output, and most workspaces can then do without starting git.
  for (const location of ownFiles.filter((each) => /\.[cm]?js$/.test(each))) {
    const folder = [...ancestors(dirname(location))].find((above) => isAroundSource(above) || isProject(above));
    if (folder === undefined || isAroundSource(folder)) continue;
    siblings.set(folder, [...(siblings.get(folder) ?? []), relativePath(folder, location)]);
  }
  return [...siblings].flatMap(([folder, paths]) => readsOfOutput(folder, paths, checkout));
}
