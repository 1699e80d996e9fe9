import { posix } from "node:path";
import { type PackageFile, sizeOf } from "../../archive/package-file.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";
import { bytesOf } from "../inputs/package-files.ts";
import { licenseOf, type PackageJson, parseJson } from "../node/package-json.ts";
import { waysThrough } from "./ways.ts";

const FOLDER = /^(?:.*\/)?node_modules\/((?:@[^/]+\/)?[^/]+)(?=\/)/;

/** `descriptions` are the package.json files of the folders in node_modules. */
export function npmPackagesIn(files: readonly PackageFile[], descriptions: readonly PackageFile[]): ContainedPackage[] {
  const sizes = new Map<string | undefined, number>();
  for (const file of files) {
    const folder = FOLDER.exec(file.path)?.[0];
    sizes.set(folder, (sizes.get(folder) ?? 0) + sizeOf(file));
  }
  const found = descriptions.map((file) => {
    const packageJson = read(file);
    const name = typeof packageJson.name === "string" ? packageJson.name : (FOLDER.exec(file.path)?.[1] as string);
    return { name, folder: posix.dirname(file.path), packageJson };
  });
  const ways = waysThrough(
    new Map(
      found.map(({ name, packageJson: { dependencies, optionalDependencies } }) => [
        name,
        Object.keys({ ...dependencies, ...optionalDependencies }),
      ]),
    ),
  );
  return found.map(({ name, folder, packageJson }) => ({
    ecosystem: "npm",
    name,
    version: typeof packageJson.version === "string" ? packageJson.version : null,
    license: licenseOf(packageJson),
    size: sizes.get(folder) ?? 0,
    paths: [folder],
    isEmbedded: false,
    via: ways.get(name) ?? [],
  }));
}

/** A broken one, as in a package's own tests, is no reason to stop a build. */
function read(file: PackageFile): PackageJson {
  const text = bytesOf(file).toString();
  try {
    return (parseJson(text) ?? {}) as PackageJson;
  } catch {
    return {};
  }
}
