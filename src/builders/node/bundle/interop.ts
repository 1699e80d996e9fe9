import { dirname, join } from "node:path";
import { type PathConditions, resolveExports } from "resolve-pkg-maps";
import { findPackage } from "../closure.ts";
import { packageJsonIn, packageNameOf } from "../package-json.ts";
import type { Import } from "./job.ts";
import type { PackageMap } from "./package-map.ts";
import { formatOf } from "./settings.ts";

/** What Node finds for an import of a shipped package. Undefined if the package does not export it that way. */
export function formatOfExternal(
  { importer, specifier }: Import,
  condition: "import" | "require",
  packages: PackageMap,
): "cjs" | "esm" | undefined {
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
  if (path === undefined) return undefined;
  return /\.(json|node)$/.test(path) ? "cjs" : formatOf(join(folder, path));
}
