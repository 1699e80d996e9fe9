import { basename } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";
import { findUp, show } from "../../system/files/lookup.ts";
import { listSome, quote } from "../../system/text.ts";
import type { BuildContext } from "../builder.ts";
import { LOCKFILES } from "./dependencies.ts";

const IMPORT = /^[ \t]*(?:from[ \t]+([a-z]\w*)[\w.]*[ \t]+import\b|import[ \t]+([\w., \t]+)(?=[#;\r]|$))/gim;
const TEST = /(^|\/)(tests?\/|test_[^/]*$|conftest\.py$)|_test\.py$/;

/** For a source that lists no dependencies: says so if they seem to be listed further up. */
export async function warnOfDependenciesAbove(
  folder: string,
  own: readonly PackageFile[],
  context: BuildContext,
): Promise<void> {
  const above = findUp(folder, "requirements.txt", ...LOCKFILES);
  if (above === undefined) return;
  // A lockfile at the root of a repository is also above the functions that need nothing.
  const imported = await foreignImports(own);
  if (imported.length === 0 && basename(above) !== "requirements.txt") return;
  const need = imported.length > 0 ? `it imports ${listSome(imported.map(quote))}, and ` : "";
  context.warn(
    "requirements-outside",
    `${need}nothing is installed, as ${show(above)} is outside the source; set build.requirements, or use build: files`,
  );
}

/** The top-level modules that are imported, and are neither in the package nor in the runtime. */
async function foreignImports(own: readonly PackageFile[]): Promise<string[]> {
  const { isRuntimeModule } = await import("../../starts/python/runtime-modules.ts");
  const present = new Set(own.flatMap(({ path }) => path.split("/").map((part) => part.replace(/\..*/, ""))));
  const names = own
    .filter(({ path, kind }) => kind === "file" && path.endsWith(".py") && !TEST.test(path))
    .map(bytesOf)
    .flatMap((bytes) => [...bytes.toString().matchAll(IMPORT)])
    .flatMap(
      ([, from, list = ""]) => from ?? list.split(",").flatMap((each) => /^\s*([a-z]\w*)/i.exec(each)?.[1] ?? []),
    );
  return [...new Set(names)].filter((name) => !present.has(name) && !isRuntimeModule(name));
}
