import { dirname, join } from "node:path";
import { isListed, packageNameOf } from "../../../starts/node/specifiers.ts";
import { compareText } from "../../../system/text.ts";
import { findPackage, type WantedPackage } from "../closure.ts";
import { packageJsonIn } from "../package-json.ts";
import type { BundleImport, BundleJob } from "./job.ts";
import type { PackageMap } from "./package-map.ts";

/** An external package, and the real folders whose code imports that version of it. */
export interface External extends WantedPackage {
  importers: string[];
}

/**
 * The packages to ship beside the bundle. One that is named is shipped even if no import of it is seen: some are loaded
 * by a computed name. `optional` ones are shipped if they are installed. The function's own version keeps the name, and any other gets a folder `<name>@<version>`.
 */
export function externalsOf(
  imports: readonly BundleImport[],
  packages: PackageMap,
  { request, settings }: BundleJob,
  optional: readonly BundleImport[] = [],
): External[] {
  const { source, options } = request;
  const named = (options.external ?? []).filter((pattern) => !pattern.includes("*"));
  const asked = [
    ...named.map((name) => ({ name: packageNameOf(name), folder: source, isOptional: false })),
    ...[...imports, ...optional].map((each) => ({
      name: packageNameOf(each.specifier),
      folder: dirname(each.importer),
      isOptional: !imports.includes(each) || packages.packageWith(each.importer) !== undefined,
    })),
  ].filter(({ name }) => !isListed(settings.provided, name));

  const byVersion = new Map<string, External>();
  const isOwn = ({ folder }: { folder: string }): number => Number(packages.installWith(folder) === undefined);
  for (const each of asked.sort((a, b) => isOwn(b) - isOwn(a))) {
    const { name, folder, isOptional } = each;
    const from = packages.placeOf(folder);
    const found = findPackage({ name, from }, packages.installs);
    // The source need not see a package that only a dependency imports.
    if (
      found === undefined &&
      asked.some((other) => other !== each && other.name === name && folder === source && other.folder !== source)
    )
      continue;
    if (found === undefined && isOptional && packages.installWith(folder) !== undefined) continue;
    const location = found?.install.packages.has(found.location)
      ? found.install.inCache(found.location)
      : found?.location;
    const alias = `${name}@${(location && packageJsonIn(location).version) ?? "0"}`;
    const isFirst = ![...byVersion.values()].some((other) => other.name === name);
    const external = byVersion.get(alias) ?? {
      name,
      from,
      isOptional,
      isDispensable: true,
      alias: isFirst ? undefined : alias,
      importers: [],
    };
    external.importers.push(folder);
    external.isDispensable &&=
      name in (packages.packageWith(join(folder, "index.js"))?.packageJson.optionalDependencies ?? {});
    byVersion.set(alias, external);
  }
  return [...byVersion.values()].sort((a, b) => compareText(a.alias ?? a.name, b.alias ?? b.name));
}

/** For `outsidePlugin`. */
export function aliasesOf(externals: readonly External[]): Record<string, string> {
  return Object.fromEntries(
    externals.flatMap(({ name, alias, importers }) =>
      alias ? importers.map((folder) => [`${folder} ${name}`, alias]) : [],
    ),
  );
}
