import { posix } from "node:path";
import { type PackageFile, sizeOf } from "../../archive/package-file.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";
import { bytesOf } from "../inputs/package-files.ts";
import { licenseOf, type PackageJson } from "../node/package-json.ts";
import type { Readings } from "../readings.ts";
import { waysThrough } from "./ways.ts";

const FOLDER = /^(?:.*\/)?node_modules\/((?:@[^/]+\/)?[^/]+)(?=\/)/;

/** What a package.json says of its package. */
interface Description extends Pick<ContainedPackage, "version" | "license"> {
  name: string | null;
  requires: string[];
}

/** `descriptions` are the package.json files of the folders in node_modules. */
export async function npmPackagesIn(
  files: readonly PackageFile[],
  descriptions: readonly (PackageFile & { sha256?: string })[],
  readings: Readings | undefined,
): Promise<ContainedPackage[]> {
  const sizes = new Map<string | undefined, number>();
  for (const file of files) {
    const folder = FOLDER.exec(file.path)?.[0];
    sizes.set(folder, (sizes.get(folder) ?? 0) + sizeOf(file));
  }
  const found: (Description & { name: string; folder: string })[] = [];
  for (const file of descriptions) {
    const { path, sha256 } = file;
    const said = readings && sha256 ? await readings.of({ sha256 }, () => describe(file)) : describe(file);
    found.push({ ...said, name: said.name ?? (FOLDER.exec(path)?.[1] as string), folder: posix.dirname(path) });
  }
  readings?.save();
  const ways = waysThrough(new Map(found.map(({ name, requires }) => [name, requires])));
  return found.map(({ name, version, license, folder }) => ({
    ecosystem: "npm",
    name,
    version,
    license,
    size: sizes.get(folder) ?? 0,
    paths: [folder],
    isEmbedded: false,
    via: ways.get(name) ?? [],
  }));
}

function describe(file: PackageFile): Description {
  const packageJson = read(file);
  const { name, version, dependencies, optionalDependencies } = packageJson;
  return {
    name: typeof name === "string" ? name : null,
    version: typeof version === "string" ? version : null,
    license: licenseOf(packageJson),
    requires: Object.keys({ ...dependencies, ...optionalDependencies }),
  };
}

/** A broken one, as in a package's own tests, is no reason to stop a build. */
function read(file: PackageFile): PackageJson {
  const text = bytesOf(file).toString();
  try {
    return (JSON.parse(text) ?? {}) as PackageJson;
  } catch {
    return {};
  }
}
