import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join, posix } from "node:path";
import { diskFile, type PackageFile } from "../../archive/package-file.ts";
import { compilePatterns } from "../../archive/patterns.ts";
import { readZip } from "../../archive/zip/reader.ts";
import { ShipError } from "../../system/errors.ts";
import { listSome, quote } from "../../system/text.ts";
import type { OptionsOf } from "../../workspace/builders/options.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import { openArchive } from "../archive/build.ts";
import type { BuildContext } from "../builder.ts";
import { placeInLayer } from "../layer.ts";
import { type Dependency, isNative, requireWholeList } from "./dependencies.ts";
import type { Pom } from "./pom.ts";
import { withoutStamps } from "./stamps.ts";

/** What Maven left in the copy. */
export interface Packaged {
  pom: Pom;
  /** The function's module. */
  folder: string;
  /** All that may have been built. */
  modules: readonly string[];
  dependencies: readonly Dependency[];
}

/** The project's own fat jar or zip; else the module's classes, with its dependencies in lib/. */
export async function collect(
  { pom, folder, modules, dependencies }: Packaged,
  pkg: SourcePackage,
  { output }: OptionsOf<"maven">,
  context: BuildContext,
): Promise<PackageFile[]> {
  const { location, isWhole } = await chooseArchive(folder, output);
  if (!isWhole) requireWholeList(pom);
  const isExcluded = compilePatterns(pkg.exclude);
  const libraries = (isWhole ? [] : dependencies)
    .map(({ location, fileName }) => fileAt(location, `lib/${fileName}`))
    .filter(({ path }) => !isExcluded(path));
  const jars = libraries.filter(({ path }) => !isNative(path));
  // A layer's class path has only jars, and native libraries are looked for in /opt/lib.
  const files =
    pkg.target.layer && !location.endsWith(".zip")
      ? [
          ...placeInLayer(
            [fileAt(location, `lib/${basename(location).replace(/\.original$/, "")}`), ...jars],
            pkg.target,
          ),
          ...libraries.filter(({ path }) => isNative(path)),
        ]
      : [...(await openArchive(location, pkg, context)), ...libraries];

  const ownJars = modules.flatMap(archivesIn).map((jar) => basename(jar).replace(/\.original$/, ""));
  // An assembly may put the group before a jar's name.
  const isOwn = (path: string): boolean => ownJars.some((name) => `.${posix.basename(path)}`.endsWith(`.${name}`));
  return withoutStamps(files, isOwn);
}

async function chooseArchive(folder: string, output?: string): Promise<{ location: string; isWhole: boolean }> {
  const named = output && resolveTyped(folder, output);
  if (named && existsSync(named) && /\.(jar|zip)$/.test(named))
    return { location: named, isWhole: named.endsWith(".zip") || (await kindOf(named, folder)) === "whole" };

  const all = archivesIn(folder);
  const kinds = await Promise.all(all.map((location) => kindOf(location, folder)));
  const ofKind = (kind: Kind): string[] => all.filter((_, index) => kinds[index] === kind);
  const zips = ofKind("whole").filter((location) => location.endsWith(".zip"));
  const found = [zips, ofKind("whole"), ofKind("thin")].find(({ length }) => length > 0) ?? [];
  const [location] = found;
  if (location && found.length === 1 && !named) return { location, isWhole: ofKind("whole").includes(location) };
  const made = listSome((named ? all : found).map((each) => quote(`target/${basename(each)}`))) || "no jar in target/";
  throw new ShipError({
    code: "output-missing",
    message: output ? `Maven did not make the jar or zip ${quote(output)}, but ${made}` : `Maven made ${made}`,
    fix: "name the jar or zip to ship in build.output, which is relative to the package's source",
  });
}

/** A whole archive has more code than the module's own. Lambda cannot load Spring Boot's layout, or a jar of sources. */
type Kind = "whole" | "thin" | "other";

async function kindOf(location: string, folder: string): Promise<Kind> {
  const names = (await readZip(readFileSync(location))).map(({ name }) => name);
  if (/-(sources|javadoc|tests)\.jar$/.test(location) || names.includes("BOOT-INF/")) return "other";
  const isForeign = (name: string): boolean =>
    /\.class$|^lib\/.*\.jar$|^(java\/lib\/.*\.jar|bootstrap)$/.test(name) &&
    !existsSync(join(folder, "target/classes", name));
  if (names.some(isForeign)) return "whole";
  // The shade plugin keeps the jar that it has replaced.
  const isShaded = existsSync(join(folder, "target", `original-${basename(location)}`));
  return isShaded ? "whole" : location.endsWith(".zip") ? "other" : "thin";
}

function archivesIn(folder: string): string[] {
  const target = join(folder, "target");
  const names = existsSync(target) ? readdirSync(target).sort() : [];
  return names
    .filter((name) => /^(?!original-).*\.(jar|zip|jar\.original)$/.test(name))
    .map((name) => join(target, name));
}

function fileAt(location: string, path: string): PackageFile {
  return { path, kind: "file", executable: false, content: diskFile(location, statSync(location)) };
}
