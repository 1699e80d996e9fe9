import { type PackageFile, sizeOf } from "../../archive/package-file.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";
import type { ShippedPackage } from "./closure.ts";
import { licenseOf } from "./package-json.ts";

/** `shipped` is what is left of their files after pruning. */
export function contentsOf(packages: readonly ShippedPackage[], shipped: readonly PackageFile[]): ContainedPackage[] {
  const kept = new Set(shipped.map(({ path }) => path));
  return packages.map(({ name, path, packageJson, files, via }) => ({
    ecosystem: "npm",
    name: packageJson.name ?? name,
    version: packageJson.version ?? null,
    license: licenseOf(packageJson),
    size: files.reduce((total, file) => total + (kept.has(path + file.path) ? sizeOf(file) : 0), 0),
    paths: [path.slice(0, -1)],
    isEmbedded: false,
    via,
  }));
}
