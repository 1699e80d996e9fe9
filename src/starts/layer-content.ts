import { posix } from "node:path";
import type { PackageFile } from "../archive/package-file.ts";
import { ShipError } from "../system/errors.ts";
import { relativePath } from "../system/files/paths.ts";
import { quote } from "../system/text.ts";
import type { ZipPackage } from "../workspace/workspace.ts";

const LIST = /^(package\.json|requirements[\w.-]*\.(txt|in)|pyproject\.toml|Pipfile|Gemfile|pom\.xml)$/;
/** What lies beside such a list in a repository, and is of no use to a function. */
const BESIDE_LIST =
  /^(\..*|.*[.-]lock(\.json|\.yaml|b)?|npm-shrinkwrap\.json|.*\.(md|tf)|README|LICENSE.*|Makefile|Dockerfile|(build|install)[\w-]*\.sh)$/i;

/** Refuses a layer that has a list of dependencies in place of them, as when a pipeline used to install into its folder. */
export function checkLayerContent(files: readonly PackageFile[], pkg: ZipPackage): void {
  const code = "package-empty";
  // These builders have installed all that the list asks for.
  const hasInstalled = pkg.kind === "source" && (pkg.build.use === "node" || pkg.build.use === "python");
  if (!pkg.target.layer || hasInstalled || pkg.allow.includes(code)) return;
  const isList = ({ path }: PackageFile): boolean => LIST.test(posix.basename(path));
  if (!files.every((file) => isList(file) || BESIDE_LIST.test(posix.basename(file.path)))) return;
  const list = files.find(isList);
  if (list === undefined) return;
  throw new ShipError({
    code,
    message: `the layer has ${quote(posix.basename(list.path))}, and none of the dependencies that it lists`,
    fix: `${howToInstall(list, pkg)}; if that file is all it should hold, add allow: [${code}]`,
  });
}

function howToInstall({ path, content }: PackageFile, pkg: ZipPackage): string {
  const [source] = pkg.kind === "source" && pkg.build.use === "files" ? pkg.sources : [];
  if (source === undefined || !("from" in source) || content instanceof Uint8Array)
    return "install them into what is packaged";
  const name = posix.basename(path);
  if (name === "package.json") return "set build: node";
  const place = relativePath(source.from, content.location).replace(/^\.$/, name);
  if (name !== "Gemfile" && name !== "pom.xml") return `set build: { use: python, requirements: ${quote(place)} }`;
  const first = place === name ? "" : `point source at the folder of the ${name}, and `;
  return first + (name === "Gemfile" ? INSTALL_GEMS : "set build: maven");
}

export const INSTALL_GEMS =
  'set build: { use: command, run: "BUNDLE_PATH=vendor/bundle bundle install", output: ".", inputs: [] }';
