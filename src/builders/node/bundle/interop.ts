import { dirname, join } from "node:path";
import { type PathConditions, resolveExports } from "resolve-pkg-maps";
import { packageNameOf } from "../../../starts/node/specifiers.ts";
import { findPackage } from "../closure.ts";
import { packageJsonIn } from "../package-json.ts";
import type { BundleImport } from "./job.ts";
import type { PackageMap } from "./package-map.ts";
import { formatOf } from "./settings.ts";

type Condition = "import" | "require";

/** Of the file that `fileOfExternal` finds. */
export function formatOfExternal(
  each: BundleImport,
  condition: Condition,
  packages: PackageMap,
): "cjs" | "esm" | undefined {
  const found = fileOfExternal(each, condition, packages);
  if (found === undefined) return undefined;
  return /\.(json|node)$/.test(found.path) ? "cjs" : formatOf(join(found.folder, found.path));
}

/** What Node finds for an import of a shipped package. Undefined if the package does not export it that way. */
export function fileOfExternal(
  { importer, specifier }: BundleImport,
  condition: Condition,
  packages: PackageMap,
): { folder: string; path: string } | undefined {
  const name = packageNameOf(specifier);
  const place = findPackage({ name, from: packages.placeOf(dirname(importer)) }, packages.installs)?.location;
  if (place === undefined) return undefined;
  const folder = packages.packageAt(place)?.location ?? place;
  const { exports, main } = packageJsonIn(folder);
  const subpath = specifier.slice(name.length + 1);
  let path: string | undefined = subpath || (typeof main === "string" ? main : "index.js");
  try {
    if (exports) [path] = resolveExports(exports as PathConditions, subpath, ["node", condition]);
  } catch {
    return undefined;
  }
  return path === undefined ? undefined : { folder, path };
}
