import { posix } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";
import { readDepsJson } from "../../starts/dotnet-deps.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";
import { addFiles, unsized } from "./owners.ts";

/** `lists` are the `*.deps.json` files, which `dotnet publish` puts beside the assemblies. */
export function nugetPackagesIn(files: readonly PackageFile[], lists: readonly PackageFile[]): ContainedPackage[] {
  const owners = new Map<string, ContainedPackage>();
  const packages = lists.flatMap((list) =>
    (readDepsJson(bytesOf(list))?.libraries ?? []).map(({ name, version, type, assets }) => {
      // A file that a project refers to directly says nothing of where it is from.
      if (type === "reference") return undefined;
      const isItself = assets.includes(posix.basename(list.path).replace(/deps\.json$/, "dll"));
      if (isItself) return undefined;
      const found = unsized({ ecosystem: "nuget", name: name.replace(/^runtimepack\./, ""), version, license: null });
      // Publishing for one platform flattens the paths, except for a language's folder.
      const places = assets.flatMap((asset) => [asset, ...[-1, -2].map((at) => asset.split("/").slice(at).join("/"))]);
      for (const place of places) owners.set(posix.join(posix.dirname(list.path), place), found);
      return found;
    }),
  );
  addFiles(files, (path) => owners.get(path));
  return packages.filter((each): each is ContainedPackage => each !== undefined && each.paths.length > 0);
}
