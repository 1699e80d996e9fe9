import { dirname, join } from "node:path";
import { ShipError } from "../../system/errors.ts";
import { exists, findUp, isFile, show } from "../../system/files/lookup.ts";
import { elementsOf, textIn, without } from "../contents/pom-text.ts";
import { Pom } from "./pom.ts";

/** A module, within the modules that Maven loads along with it. */
export interface MavenProject {
  main: Pom;
  /** Where Maven starts: the outermost POM that has `main` among its modules, or else `main`. */
  root: Pom;
  /** Every module and parent. Maven reads them all, also those that it does not build. */
  poms: Pom[];
  /** `main`, and the modules that it may need. */
  built: Pom[];
}

export function findProject(folder: string): MavenProject {
  const location = join(folder, "pom.xml");
  if (!isFile(location)) {
    throw new ShipError({
      code: "input-missing",
      message: `there is no pom.xml in ${show(folder)}`,
      fix: "point source at the folder of the function's Maven module",
    });
  }
  const main = new Pom(location);
  const reactors = [...main.lineage, ...pomsAbove(folder)].map(withModules);
  // An aggregator's modules include those of the aggregators within it.
  const [modules] = reactors
    .filter((reactor) => reactor.some((pom) => pom.location === location))
    .sort((a, b) => b.length - a.length) as [[Pom, ...Pom[]]];
  const poms = new Map(modules.flatMap((pom) => pom.lineage).map((pom) => [pom.location, pom]));
  return { main, root: modules[0], poms: [...poms.values()], built: withNeeded(main, modules) };
}

function pomsAbove(folder: string): Pom[] {
  const isTop = dirname(folder) === folder || exists(join(folder, ".git"));
  const location = isTop ? undefined : findUp(dirname(folder), "pom.xml");
  return location ? [new Pom(location), ...pomsAbove(dirname(location))] : [];
}

function withModules(root: Pom): Pom[] {
  const found = new Map([[root.location, root]]);
  for (const pom of found.values())
    for (const location of pom.modules) if (!found.has(location)) found.set(location, new Pom(location));
  return [...found.values()];
}

/** A module is needed if its name appears as a dependency, a plugin, an annotation processor, or anything else. */
function withNeeded(main: Pom, modules: readonly Pom[]): Pom[] {
  const needed = new Map([[main.location, main]]);
  for (const pom of needed.values()) {
    const text = pom.lineage.map((each) => without(each.text, "dependencyManagement", "parent")).join("");
    const ancestry = pom.lineage.map(({ artifactId }) => artifactId);
    const names = elementsOf(text, "artifactId").map((name) => pom.interpolate(name.trim()));
    const isUnknown = names.some((name) => name.includes("${"));
    const isNamed = ({ artifactId = "${" }: Pom): boolean =>
      isUnknown || artifactId.includes("${") || (names.includes(artifactId) && !ancestry.includes(artifactId));
    for (const other of modules.filter(isNamed)) needed.set(other.location, needed.get(other.location) ?? other);
  }
  return [...needed.values()];
}

/** The dependencies and parents from a repository whose version names other bytes from day to day. */
export function movingVersions({ poms, built }: MavenProject): string[] {
  const own = poms.map(({ artifactId }) => artifactId);
  const found = built.flatMap((pom) => {
    const text = pom.lineage.map((each) => each.text).join("");
    const used = without(text, "dependencyManagement");
    return [...elementsOf(text, "dependency"), ...elementsOf(text, "parent")].flatMap((element) => {
      const name = textIn(element, "artifactId");
      const ownVersion = textIn(without(pom.text, "dependencies", "build"), "version") ?? "";
      const version = pom.interpolate(textIn(element, "version") ?? "", { "project.version": ownVersion });
      const scope = textIn(element, "scope");
      const isUsed = scope === "import" || (scope !== "test" && elementsOf(used, "artifactId").includes(name ?? ""));
      const moves = /-SNAPSHOT$|^[[(].*,|^(LATEST|RELEASE)$/.test(version);
      return moves && isUsed && !own.includes(name) ? `${name} ${version}` : [];
    });
  });
  return [...new Set(found)];
}
