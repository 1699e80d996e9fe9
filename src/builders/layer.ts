import type { PackageFile } from "../archive/package-file.ts";
import { familyOf, type RuntimeFamily, type Target } from "../aws/lambda/runtimes.ts";

/** Where each runtime looks for libraries, below /opt. */
const LIBRARY_FOLDERS: Partial<Record<RuntimeFamily, readonly [top: string, below: string]>> = {
  python: ["python/", ""],
  node: ["nodejs/", "node_modules/"],
  java: ["java/", "lib/"],
  ruby: ["ruby/", "lib/"],
};

const FOR_EVERY_RUNTIME = /^(bin|lib|extensions)\//;
const BUNDLED_GEMS = /^vendor\/bundle\/ruby\//;
const CODE = /\.(py|[cm]?js|jar|rb)$/;

/** Moves a layer's files to where its runtime looks for them, unless they are laid out as a layer already. */
export function placeInLayer(files: PackageFile[], target: Target, family = familyOf(target.runtime)): PackageFile[] {
  const folders = target.layer && family ? LIBRARY_FOLDERS[family] : undefined;
  if (folders === undefined) return files;
  const [top, below] = folders;
  const holds = (folder: string): boolean => files.some(({ path }) => path.startsWith(folder));
  const isTools = files.every(({ path }) => FOR_EVERY_RUNTIME.test(path) && !isLibraryCode(path));
  if (holds(top) || isTools) return files;
  const folder = holds(below) ? top : top + below;
  if (family !== "ruby") return moveUnder(folder, files);
  // Bundler's gems have a folder of their own.
  return files.map((file) => ({
    ...file,
    path: BUNDLED_GEMS.test(file.path) ? file.path.replace(BUNDLED_GEMS, "ruby/gems/") : folder + file.path,
  }));
}

/** `folder` is "" or ends in `/`. */
export function moveUnder(folder: string, files: readonly PackageFile[]): PackageFile[] {
  return files.map((file) => (folder === "" ? file : { ...file, path: folder + file.path }));
}

// /opt/lib is on the dynamic linker's path, and on no interpreter's.
function isLibraryCode(path: string): boolean {
  return path.startsWith("lib/") && CODE.test(path);
}
