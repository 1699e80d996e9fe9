import type { PackageFile } from "../../archive/package-file.ts";
import type { Readings } from "../../archive/readings.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";

const SIGNS = {
  npm: /(^|\/)node_modules\/(@[^/]+\/)?[^/@.][^/]*\/package\.json$/,
  pypi: /(^|\/)[^/]+\.dist-info\/METADATA$/,
  golang: /^(bootstrap|extensions\/[^/]+)$/,
  maven: /\.jar$|^META-INF\/maven\/.+\/pom\.properties$/,
  nuget: /\.deps\.json$/,
  gem: /(^|\/)specifications\/[^/]+\.gemspec$/,
};

/** False if the paths alone show that `dependenciesIn` would find none. */
export function mayHoldDependencies(files: readonly { path: string }[]): boolean {
  return Object.values(SIGNS).some((sign) => files.some(({ path }) => sign.test(path)));
}

/** The dependencies that describe themselves, whatever put them among the files. With `readings`, the files have their hashes. */
export async function dependenciesIn(
  files: readonly PackageFile[],
  readings?: () => Readings,
): Promise<ContainedPackage[]> {
  const [npm = [], pypi = [], golang = [], maven = [], nuget = [], gem = []] = Object.values(SIGNS).map((sign) =>
    files.filter(({ path, kind }) => kind === "file" && sign.test(path)),
  );
  return [
    ...(npm.length > 0 ? await (await import("./npm.ts")).npmPackagesIn(files, npm, readings?.()) : []),
    ...(pypi.length > 0 ? (await import("./python.ts")).wheelsIn(files, pypi) : []),
    ...(golang.length > 0 ? golang.flatMap((await import("./go.ts")).goModulesIn) : []),
    ...(maven.length > 0 ? await (await import("./maven.ts")).mavenArtifactsIn(files, maven) : []),
    ...(nuget.length > 0 ? (await import("./nuget.ts")).nugetPackagesIn(files, nuget) : []),
    ...(gem.length > 0 ? (await import("./gems.ts")).gemsIn(files, gem) : []),
  ];
}
