import { readFileSync } from "node:fs";
import { basename, join, posix } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { PackageFile } from "../../archive/package-file.ts";
import { readZip } from "../../archive/zip/reader.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";
import { ShipError } from "../../system/errors.ts";
import { show } from "../../system/files/lookup.ts";
import { isWithin } from "../../system/files/paths.ts";
import { readIfExists } from "../../system/files/read.ts";
import { dependenciesIn } from "../contents/find.ts";
import { artifactsIn } from "../contents/maven.ts";
import { addFiles, unsized } from "../contents/owners.ts";
import { elementsOf, textIn, without } from "../contents/pom-text.ts";
import type { Pom } from "./pom.ts";

/** A jar of the module's class path at run time, or a native library for Linux. */
export interface Dependency {
  /** "group:artifact" */
  name: string;
  version: string;
  location: string;
  /** Its name in lib/. */
  fileName: string;
  /** Whether it is another module of the project. */
  isModule: boolean;
}

const LIST = "target/lambda-ship-dependencies.txt";
const MOVE_SETTINGS = "move the configuration of maven-dependency-plugin into the execution that it is for";
/** Lambda can load no other type: a pom has no content, a zip is on no class path, and a dll or dylib is not for Linux. */
const ROW =
  /^\s+([^\s:]+):([^\s:]+):[^\s:]+:(?:[^\s:]+:)?([^\s:]+):(?:compile|runtime):(.+?\.(?:jar|so))(?= \(| --|\s*$)/gm;

/** Arguments that make Maven write each module's dependencies into its target folder. */
export const LIST_DEPENDENCIES: readonly string[] = [
  "org.apache.maven.plugins:maven-dependency-plugin:list",
  "-DincludeScope=runtime",
  "-DoutputAbsoluteArtifactFilename=true",
  `-DoutputFile=${LIST}`,
];

/** Settings of the plugin as a whole win over our arguments, and would leave jars out of the list in silence. */
export function requireWholeList({ lineage }: Pom): void {
  for (const { text, location } of lineage) {
    const plugins = elementsOf(text, "plugin").map((plugin) => without(plugin, "executions", "dependencies"));
    const settings = plugins.filter((plugin) => textIn(plugin, "artifactId") === "maven-dependency-plugin").join("");
    const filter = /<((?:include|exclude)\w+)>(?!\s*(?:false|runtime)\s*<)/.exec(settings)?.[1];
    if (filter === undefined) continue;
    throw new ShipError({
      code: "build-options",
      message: `${show(location)} sets ${filter} for all of maven-dependency-plugin, so Maven cannot list the jars for lib/`,
      fix: MOVE_SETTINGS,
    });
  }
}

/** `copy` holds the project, and `folder` is the module in it. */
export function readDependencies(folder: string, copy: string): Dependency[] {
  const list = readIfExists(join(folder, LIST));
  if (list === undefined) {
    throw new ShipError({
      code: "build-failed",
      message: "Maven did not list the module's dependencies",
      fix: MOVE_SETTINGS,
    });
  }
  const rows = [...stripVTControlCharacters(String(list)).matchAll(ROW)];
  return rows.map(([, group, artifact, version = "", location = ""]) => {
    const file = basename(location);
    const isTaken = rows.some((other) => other[4] !== location && basename(other[4] as string) === file);
    const fileName = isTaken ? `${group}.${file}` : file;
    return { name: `${group}:${artifact}`, version, location, fileName, isModule: isWithin(copy, location) };
  });
}

/** Those of `dependencies` that are among the files, as jars or unpacked, and whatever else describes itself. */
export async function contentsOf(
  files: readonly PackageFile[],
  dependencies: readonly Dependency[],
): Promise<ContainedPackage[]> {
  const libraries = new Map(
    files.filter(({ path }) => /\.(jar|so)$/.test(path)).map(({ path }) => [posix.basename(path), path]),
  );
  const owners = new Map<string, ContainedPackage>();
  const listed: ContainedPackage[] = [];
  for (const { name, version, location, fileName } of dependencies) {
    const entries = isNative(fileName) ? [] : await readZip(readFileSync(location));
    const license = (await artifactsIn(entries)).find((each) => each.name === name)?.license ?? null;
    // The files of one artifact, such as a jar and its native library, differ only in their type or classifier.
    const sibling = listed.find((each) => each.name === name && each.version === version);
    const dependency = sibling ?? unsized({ ecosystem: "maven", name, version, license });
    const whole = libraries.get(fileName) ?? [...libraries].find(([other]) => other.endsWith(`.${fileName}`))?.[1];
    const paths = whole ? [whole] : entries.map((entry) => entry.name).filter((path) => !SHARED.test(path));
    for (const path of paths) if (!owners.has(path)) owners.set(path, dependency);
    if (sibling === undefined) listed.push(dependency);
  }
  addFiles(files, (path) => owners.get(path));
  const unowned = files.filter(({ path }) => !owners.has(path) && !path.startsWith("META-INF/maven/"));
  // A fat jar may hold a dependency under other names, so one without files stays listed.
  return [...listed, ...(await dependenciesIn(unowned))];
}

export function isNative(path: string): boolean {
  return path.endsWith(".so");
}

/** Files that most jars have. */
const SHARED = /^META-INF\/[^/]+$|module-info\.class$/;
