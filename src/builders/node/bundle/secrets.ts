import { basename } from "node:path";
import { ruleFor } from "../../../archive/left-out.ts";
import type { PackageFile } from "../../../archive/package-file.ts";
import { bytesOf } from "../../../archive/read-file.ts";
import { ShipError } from "../../../system/errors.ts";
import { show } from "../../../system/files/lookup.ts";
import { relativePath } from "../../../system/files/paths.ts";
import { holdsToken } from "../../secrets/dependency-lists.ts";
import { withoutSecrets } from "../../secrets/screen.ts";
import type { BundleJob } from "./job.ts";

const CODE = /\.[cm]?[jt]sx?$/;

/**
 * A computed import, such as `./${name}.json`, takes every file that fits. What would be kept out of a zip cannot be
 * taken out of a bundle, so it stops the build.
 */
export async function refuseBundledSecrets(
  locations: readonly string[],
  output: readonly PackageFile[],
  { pkg, context }: BundleJob,
): Promise<void> {
  const { scanner, workspace } = context;
  const data = context.allows("secret-bundled") ? [] : locations.filter((location) => !CODE.test(location));
  const files = data.flatMap(
    (from) => scanner.scan([{ from, to: relativePath(workspace.root, from) }], { temporary: true }).files,
  );
  if (files.length === 0) return;
  const passed = await withoutSecrets(files, pkg, context);
  const isSecret = (file: PackageFile, index: number): boolean => {
    const reason = ruleFor(basename(file.path), file.path, false)?.reason ?? "clutter";
    if (reason !== "clutter" || workspace.varFiles().includes(data[index] as string)) return true;
    // esbuild leaves out the fields of package.json that are not imported.
    const wasBlanked = passed.some(({ path }) => path === file.path);
    return !passed.includes(file) && (!wasBlanked || output.some((each) => holdsToken(bytesOf(each).toString())));
  };
  const secret = data[files.findIndex(isSecret)];
  if (secret === undefined) return;
  throw new ShipError({
    code: "secret-bundled",
    message: `the bundle would hold ${show(secret)}, which may have secrets`,
    fix: "import only what the function needs, or move that file out of a computed import's reach; if it is meant to ship, add allow: [secret-bundled]",
  });
}
