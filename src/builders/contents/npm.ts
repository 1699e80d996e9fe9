import { posix } from "node:path";
import { type PackageFile, sizeOf } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";
import type { Readings } from "../../archive/readings.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";
import { remember } from "../../system/memo.ts";
import { licenseOf, type PackageJson } from "../node/package-json.ts";
import { waysThrough } from "./ways.ts";

const FOLDER = /^(?:.*\/)?node_modules\/((?:@[^/]+\/)?[^/]+)(?=\/)/;

/** What a package.json says of its package. */
interface Description extends Pick<ContainedPackage, "version" | "license"> {
  name: string | null;
  requires: string[];
}

/** Packages that name the same folder share its files. */
const descriptionsByContent = new WeakMap<PackageFile["content"], Description>();

/** `descriptions` are the package.json files of the folders in node_modules. */
export async function npmPackagesIn(
  files: readonly PackageFile[],
  descriptions: readonly (PackageFile & { sha256?: string })[],
  readings: Readings | undefined,
): Promise<ContainedPackage[]> {
  const sizes = sizesOfFolders(files);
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

function sizesOfFolders(files: readonly PackageFile[]): Map<string | undefined, number> {
  const sizes = new Map<string | undefined, number>();
  let folder: string | undefined;
  for (const file of files) {
    const { path } = file;
    // Most files are in the same package as the one before.
    const isInSame =
      folder &&
      path.startsWith(folder) &&
      path[folder.length] === "/" &&
      !path.includes("node_modules/", folder.length);
    if (!isInSame) folder = FOLDER.exec(path)?.[0];
    sizes.set(folder, (sizes.get(folder) ?? 0) + sizeOf(file));
  }
  return sizes;
}

function describe(file: PackageFile): Description {
  return remember(descriptionsByContent, file.content, () => parse(file));
}

function parse(file: PackageFile): Description {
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
