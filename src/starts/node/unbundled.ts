import { posix } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import { ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { StartContext } from "../examination.ts";
import { handlerFiles } from "../handlers.ts";
import { type LayerModules, reportAbsent } from "./absent-imports.ts";
import { exportsOf, parameterCountOf } from "./code/exports.ts";
import { FileTree, type OutwardLoad } from "./code/file-tree.ts";
import { exportNameOf, refuseCallback, requireExport } from "./handler.ts";
import { nodeVersionOf, runtimeHas } from "./sdk.ts";
import { isListed, isPath, packageNameOf } from "./specifiers.ts";

/** For code that is shipped as it is: that it exports the handler, and that what it imports is there. */
export function checkUnbundled(
  files: readonly PackageFile[],
  pkg: SourcePackage,
  layers: LayerModules | undefined,
  context: StartContext,
): void {
  const { handler } = pkg.target;
  const candidates = handlerFiles(handler ?? "index.handler", "nodejs");
  const start = candidates.find((candidate) => files.some(({ path }) => path === candidate));
  const tree = new FileTree(files);
  const program = start === undefined ? undefined : tree.programOf(start);
  if (start === undefined || program === undefined) return;
  if (handler !== undefined) {
    requireExport(handler, start, exportsOf(program), context);
    refuseCallback(pkg.target, parameterCountOf(program, exportNameOf(handler) ?? ""), context);
  }

  const provided = (pkg.build.use === "node" && pkg.build.provided) || [];
  const packageJson = packageJsonOf(tree);
  for (const load of tree.follow([start]).outward) {
    const { importer, specifier, when } = load;
    if (isPath(specifier)) {
      if (when === "always") refuseMissingFile(load, context);
      continue;
    }
    const name = packageNameOf(specifier);
    const folders = importer.split("/").map((_, index, parts) => parts.slice(0, index).join("/"));
    const isThere =
      folders.some((folder) => [name, specifier].some((each) => tree.find(posix.join(folder, "node_modules", each)))) ||
      name === packageJson.name ||
      runtimeHas(name, nodeVersionOf(pkg.target));
    if (isThere) continue;
    const isUninstalled = pkg.build.use === "files" && name in (packageJson.dependencies ?? {});
    const fix = fixFor(name, packageJson, pkg);
    reportAbsent(
      { name, importer, isCertain: when === "always", isProvided: isListed(provided, name), isUninstalled, fix },
      layers,
      context,
    );
  }
}

type PackageJson = { name?: string; dependencies?: object | null };

function packageJsonOf(tree: FileTree): PackageJson {
  try {
    return { ...JSON.parse(tree.textOf("package.json")) };
  } catch {
    return {};
  }
}

function fixFor(name: string, { dependencies }: PackageJson, { build }: SourcePackage): string {
  if (build.use === "node") return "list it under dependencies in package.json, and not in build.provided";
  const first = name in (dependencies ?? {}) ? "" : "add it to package.json, and ";
  return `${first}set build: node, which installs the dependencies in package.json`;
}

function refuseMissingFile({ importer, specifier }: OutwardLoad, context: StartContext): void {
  const code = "import-missing";
  // What is above the package's folder may be a layer's.
  if (context.allows(code) || posix.join(posix.dirname(importer), specifier).startsWith("../../opt/")) return;
  throw new ShipError({
    code,
    message: `${quote(importer)} imports ${quote(specifier)}, which is not in the package`,
    fix: "add the file to source, and check that exclude does not match it; or bundle the function with build: node",
  });
}
