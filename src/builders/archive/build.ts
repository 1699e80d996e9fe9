import { join } from "node:path";
import { type DiskFile, linkFile, type PackageFile } from "../../archive/package-file.ts";
import { familyOf } from "../../aws/lambda/runtimes.ts";
import { ShipError } from "../../system/errors.ts";
import { isFile, isFolder, show } from "../../system/files/lookup.ts";
import type { ArchivePackage, ZipPackage } from "../../workspace/workspace.ts";
import type { BuildContext, PreparedBuild } from "../builder.ts";
import { copyFile, digestOf, requireUnchanged } from "../inputs/package-files.ts";
import { parseFile } from "../inputs/text-files.ts";
import { placeInLayer } from "../layer.ts";
import { withoutSecretNames, withoutWorkspaceFiles } from "../secrets/output.ts";
import { installOnce } from "../tools/dependency-cache.ts";
import type { Extracted } from "./extract.ts";

/** It has no values to record: an archive that differs only in its timestamps must write nothing to the store. */
export function prepareArchive(pkg: ArchivePackage, context: BuildContext): PreparedBuild {
  return {
    inputs: {},
    run: async () => {
      if (isFile(pkg.archive)) return openArchive(pkg.archive, pkg, context);
      throw new ShipError({
        code: "archive-missing",
        message: `the archive ${show(pkg.archive)} ${isFolder(pkg.archive) ? "is a folder" : "does not exist"}`,
        fix: isFolder(pkg.archive)
          ? "write source in place of archive"
          : "correct the path, which is relative to the config file; or make the archive first, as with before, or remove the package",
      });
    },
  };
}

/** What a zip or jar holds, as the files of `pkg`. */
export async function openArchive(location: string, pkg: ZipPackage, context: BuildContext): Promise<PackageFile[]> {
  const { files: itself } = context.scanner.scan([{ from: location, to: "" }]);
  // The class path has each jar in a layer's java/lib, and no folder of classes.
  if (pkg.target.layer && familyOf(pkg.target.runtime) === "java" && location.endsWith(".jar")) {
    const copy = await installOnce({ jar: await digestOf(itself, context) }, context, async () => {
      const folder = context.scratchFolder();
      for (const file of itself) copyFile(file, join(folder, file.path));
      return folder;
    });
    return placeInLayer(copy.files, pkg.target);
  }

  const rules = { exclude: pkg.exclude, keepLinks: pkg.keepLinks };
  const inputs = { recipe: "archive 2", archive: await digestOf(itself, context), rules };
  const { folder, files } = await installOnce(inputs, context, async () => {
    context.status("reading the archive");
    const extracted = await (await import("./extract.ts")).extract(location, rules, context.scratchFolder());
    for (const file of itself) requireUnchanged(file);
    return extracted;
  });
  const byName = new Map(files.map((file) => [file.path, file]));
  const entries = parseFile<Extracted[]>(join(folder, "index"), JSON.parse).map(
    ({ path, executable, link }, number) => {
      if (link !== undefined) return linkFile(path, link);
      const file = byName.get(String(number)) as PackageFile;
      return { ...file, path, executable, content: { ...(file.content as DiskFile), origin: join(location, path) } };
    },
  );
  const safe = withoutWorkspaceFiles(withoutSecretNames(entries, pkg, context), pkg.exclude, context);
  return placeInLayer(safe, pkg.target);
}
