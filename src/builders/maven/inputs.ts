import { dirname, isAbsolute, join } from "node:path";
import { compilePatterns, literalPattern } from "../../archive/patterns.ts";
import { readBytes } from "../../archive/reads/disk.ts";
import { currentEnv } from "../../system/context.ts";
import { exists, findUp, inputMissing, isFolder } from "../../system/files/lookup.ts";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import type { OptionsOf } from "../../workspace/builders/options.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { hashVariables } from "../command/environment.ts";
import { foldersOfOthers, NOT_BUILT_FROM } from "../command/inputs.ts";
import { without } from "../contents/pom-text.ts";
import { scanSources } from "../files/build.ts";
import { isClutter } from "../ignored/rules.ts";
import { requireCommitted } from "../ignored/used.ts";
import { InputFiles } from "../inputs/input-files.ts";
import type { Pom } from "./pom.ts";
import type { MavenProject } from "./project.ts";

/** Where Maven writes, and the tests, which are not compiled. */
const NOT_IN_MODULE = ["target", "src/test", "src/it"];
const NAMES_PATH = /(dir(ectory)?|file|path|location|source|root|descriptor|filter|spec)$/i;

/** The files that Maven gets a copy of. */
export function findInputs(
  project: MavenProject,
  pkg: SourcePackage,
  options: OptionsOf<"maven">,
  context: BuildContext,
): InputFiles {
  const { main, root, poms, built } = project;
  const files = new InputFiles(context);
  const others = [...poms.map(({ folder }) => folder), ...foldersOfOthers(pkg, context.workspace)];
  const skippedIn = (folder: string): string[] =>
    [...others, ...poms.flatMap((pom) => NOT_IN_MODULE.map((path) => join(pom.folder, path)))]
      .filter((place) => place !== folder && isWithin(folder, place))
      .map((place) => literalPattern(relativePath(folder, place)));

  for (const { folder } of built) {
    // All of src/main may ship, so it is held to the rules of a source.
    const exclude = ["/*", "!/src/", "/src/*", "!/src/main/", ...pkg.exclude];
    const sources = scanSources({ ...pkg, sources: [{ from: folder, to: "" }], exclude }, context);
    files.addScanned(folder, sources);
    files.addUnignored(folder, [...NOT_BUILT_FROM, "/src/main/", ...pkg.exclude, ...skippedIn(folder)]);
  }

  const isExcluded = compilePatterns(pkg.exclude);
  const named = built.flatMap((pom) => pathsNamedBy(pom, project));
  const found = [...new Set(named)].flatMap((location) => files.add(location, skippedIn(location)));
  const unwanted = new Set(
    found.filter((location) => {
      const path = relativePath(main.folder, location).replace(/^(\.\.\/)+/, "");
      return isExcluded(path) || (isClutter(path) && context.scanner.git.outermostIgnored(location) !== undefined);
    }),
  );
  files.remove((location) => unwanted.has(location));
  requireCommitted(
    found.filter((location) => !unwanted.has(location)),
    pkg,
    context,
  );

  for (const { location, folder } of poms)
    for (const each of [location, join(folder, "lombok.config")]) files.add(each);
  const wrapper = findWrapper(root);
  for (const name of wrapper ? ["mvnw", "mvnw.cmd"] : []) files.add(join(wrapper as string, name));
  files.addUnignored(join(wrapper ?? root.folder, ".mvn"), []);
  files.addUnignored(join(root.folder, ".mvn"), []);
  for (const pattern of options.inputs ?? [])
    if (files.addMatches(main.folder, pattern, skippedIn).length === 0)
      throw inputMissing(resolveTyped(main.folder, pattern), "build.inputs");
  return files;
}

/** The folder that has the project's `mvnw`. */
export function findWrapper(root: Pom): string | undefined {
  const script = findUp(root.folder, "mvnw");
  return script && dirname(script);
}

/** Such as a resource folder that modules share, which Maven would pass over in silence if the copy lacked it. */
function pathsNamedBy(pom: Pom, { root, poms }: MavenProject): string[] {
  const [toRoot, toParent] = [root, pom.parent ?? pom].map(({ folder }) => relativePath(pom.folder, folder));
  const known = Object.fromEntries([
    ...["basedir", "project.basedir"].map((name) => [name, "."]),
    ...["project.parent.basedir", "parent.basedir"].map((name) => [name, toParent]),
    ...["maven.multiModuleProjectDirectory", "session.executionRootDirectory"].map((name) => [name, toRoot]),
    ...["project.rootDirectory", "session.rootDirectory"].map((name) => [name, toRoot]),
  ]);
  const text = pom.lineage
    .map((each) => without(each.text, "parent", "modules", "properties", "testResources", "filesets"))
    .join("");
  return [...text.matchAll(/<([\w.-]+)[^<>]*>([^<]+)<\//g)].flatMap(([, tag = "", value = ""]) => {
    const path = pom.interpolate(value.trim(), known);
    if (path === "" || isAbsolute(path) || /[\n$*:]/.test(path) || !(path.includes("/") || NAMES_PATH.test(tag)))
      return [];
    if (/^output/i.test(tag)) return [];
    const location = resolveTyped(pom.folder, path);
    const isIn = (paths: readonly string[]): boolean =>
      poms.some(({ folder }) => paths.some((each) => isWithin(join(folder, each), location)));
    const isCovered = isWithin(join(pom.folder, "src/main"), location) || location === pom.folder;
    // A plugin is often told the project's top folder, and only a resource takes files from there.
    const isAround = isWithin(location, pom.folder) && tag !== "directory";
    return isIn(NOT_IN_MODULE) || isCovered || isAround || !exists(location) ? [] : location;
  });
}

/** Hashes of the variables that the POMs or their filtered resources use, and the options in Maven's own variables. */
export function variablesOf({ built }: MavenProject, files: InputFiles): Record<string, string | null> {
  const poms = built.flatMap((pom) => pom.lineage.map(({ text }) => text)).join("");
  const mayBeFiltered = (location: string): boolean =>
    !/\.(java|kt|jar|xml)$/.test(location) || /resources/.test(location);
  const filtered = poms.includes("<filtering>") || poms.includes("spring-boot-starter-parent");
  const resources = filtered ? files.locations().filter(mayBeFiltered) : [];
  const texts = [poms, ...resources.map((location) => (isFolder(location) ? "" : String(readBytes(location))))];
  const names = texts.flatMap((text) => text.match(/(?<=(\$\{|@|<name>\s*!?)env\.)\w+/g) ?? []);
  const { MAVEN_ARGS = "", MAVEN_OPTS = "" } = currentEnv();
  const changesBuild = (option: string): boolean =>
    !option.startsWith("-D") || texts.some((text) => text.includes(option.slice(2).replace(/=.*/, "")));
  const given = `${MAVEN_ARGS} ${MAVEN_OPTS}`.match(/(?<!\S)(-P\s*|--activate-profiles[ =]|-D)\S+/g) ?? [];
  return {
    ...hashVariables([...new Set(names)].sort()),
    ...hashVariables({ "": given.filter(changesBuild).join(" ") }),
  };
}
