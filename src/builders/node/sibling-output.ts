import { join } from "node:path";
import type { DiskFile, PackageFile } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";
import { ShipError } from "../../system/errors.ts";
import { exists, show } from "../../system/files/lookup.ts";
import { sha256 } from "../../system/hash.ts";
import type { BuildContext } from "../builder.ts";
import { isScript } from "../ignored/used.ts";
import { listAll } from "../inputs/package-files.ts";
import { BUILD_IT, NOT_COMPILED, NOT_SHIPPED } from "./siblings.ts";

/**
 * Stops when a source of the workspace package in `folder` has changed since its `output` was built. A newer time alone
 * proves nothing, since git rewrites files on a branch switch. So the sources' hashes are kept while the output is current.
 */
export function requireCurrentOutput(folder: string, output: string, context: BuildContext): void {
  const location = join(folder, output);
  if (!exists(location)) return;
  const built = listAll(location, context, { temporary: true });
  // An incremental compiler rewrites only some files.
  const builtMs = built.reduce((latest, file) => Math.max(latest, timeOf(file)), 0);
  const options = { exclude: [...NOT_SHIPPED, "*.md"], keepLinks: ["*"], unignored: true, temporary: true };
  const sources = context.scanner
    .scan([{ from: folder, to: "" }], options)
    .files.filter(({ path }) => isScript(path) && !NOT_COMPILED.test(path));

  const entry = `sibling-sources/${sha256(location)}`;
  const label = `sibling sources 1 ${sha256(JSON.stringify(built.map((file) => [file.path, timeOf(file)]).sort()))}`;
  const hashes = context.cache.read<Record<string, string>>(entry, label)?.value;
  const changed = sources.find((file) => timeOf(file) > builtMs && hashes?.[file.path] !== sha256(bytesOf(file)));
  if (changed !== undefined) {
    throw new ShipError({
      code: "sibling-stale",
      message: `${show(location)} is older than ${show(join(folder, changed.path))}, so it would ship old code`,
      fix: BUILD_IT,
    });
  }
  if (hashes === undefined)
    context.cache.write(entry, label, Object.fromEntries(sources.map((file) => [file.path, sha256(bytesOf(file))])));
}

/** The log of reads knows a file that is not hashed by its times, so a later build notices a change to them. */
function timeOf({ content }: PackageFile): number {
  return (content as DiskFile).mtimeMs ?? 0;
}
