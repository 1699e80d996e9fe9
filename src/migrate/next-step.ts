// What must happen between `init` and the first build.

import { existsSync, readdirSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { isFolder } from "../system/files/lookup.ts";
import { isWithin } from "../system/files/paths.ts";
import type { Package, Workspace } from "../workspace/workspace.ts";
import { findMaker, type Maker, projectFiles } from "./packages/makers.ts";

/** A zip or folder that a package takes, and that neither is there nor is made by `build`. */
export interface Missing {
  path: string;
  maker: Maker | undefined;
}

export function missingSources({ packages }: Workspace, top: string): Missing[] {
  const outputs = packages.flatMap((pkg) => {
    const [folder] = pathsOf(pkg);
    if (pkg.kind !== "source" || pkg.build.use !== "command" || folder === undefined) return [];
    return resolve(isFolder(folder) ? folder : dirname(folder), pkg.build.output);
  });
  const paths = packages
    .flatMap((pkg) => (pkg.before || (pkg.kind === "source" && pkg.build.use === "command") ? [] : pathsOf(pkg)))
    .filter((path) => isUnmade(path) && !outputs.some((output) => isWithin(output, path)));
  const files = paths.length > 0 ? projectFiles(top) : [];
  return [...new Set(paths)].map((path) => ({ path, maker: findMaker(path, top, files) }));
}

function pathsOf(pkg: Package): string[] {
  if (pkg.kind === "archive") return [pkg.archive];
  return pkg.kind === "source" ? pkg.sources.flatMap((source) => ("from" in source ? source.from : [])) : [];
}

function isUnmade(path: string): boolean {
  return isFolder(path) ? readdirSync(path).every((name) => /^\.git(keep|ignore)$/.test(name)) : !existsSync(path);
}
