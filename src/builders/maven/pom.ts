// Only Maven can evaluate a POM, and the fingerprint is needed where Maven is not installed. So a POM is searched for
// all that it might mean, in any profile: an input too many costs a build, and never a wrong zip.

import { dirname, join } from "node:path";
import { readBytes } from "../../archive/reads/disk.ts";
import { isFile, isFolder } from "../../system/files/lookup.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import { elementsOf, textIn, without } from "../contents/pom-text.ts";

export class Pom {
  readonly location: string;
  readonly folder: string;
  /** Without comments, and without the addresses of repositories, which may hold a token. */
  readonly text: string;
  readonly artifactId: string | undefined;
  /** On disk, as opposed to in a repository. */
  readonly parent: Pom | undefined;

  /** `descendants` are the POMs that led here, since a broken project may have a cycle. */
  constructor(location: string, descendants: readonly string[] = []) {
    this.location = location;
    this.folder = dirname(location);
    // A POM may declare another encoding than UTF-8, and then differs only outside the names that we look for.
    this.text = without(String(readBytes(location)), "repositories", "pluginRepositories", "distributionManagement");
    this.artifactId = textIn(without(this.text, "parent", ...NESTING), "artifactId");
    const [named] = elementsOf(this.text, "parent");
    const path = named && (textIn(named, "relativePath") ?? (named.includes("<relativePath") ? undefined : ".."));
    const found = path ? pomAt(this.folder, path) : undefined;
    const seen = [...descendants, location];
    const parent = found && !seen.includes(found) ? new Pom(found, seen) : undefined;
    this.parent = parent?.artifactId === textIn(named ?? "", "artifactId") ? parent : undefined;
  }

  /** This POM, and then its parents. */
  get lineage(): Pom[] {
    return [this, ...(this.parent?.lineage ?? [])];
  }

  /** The locations of its modules' POMs. */
  get modules(): string[] {
    const paths = ["module", "subproject"].flatMap((tag) => elementsOf(this.text, tag));
    return paths.flatMap((path) => pomAt(this.folder, this.interpolate(path.trim())) ?? []);
  }

  /** Fills in the properties that `known` or the lineage sets, and leaves the others. */
  interpolate(text: string, known: Readonly<Record<string, string>> = {}, depth = 0): string {
    return text.replace(/\$\{([\w.-]+)\}/g, (whole, name: string) => {
      const properties = this.lineage.flatMap((pom) => elementsOf(pom.text, "properties")).join("");
      const value = Object.hasOwn(known, name) ? known[name] : textIn(properties, name);
      return value === undefined || depth > MAX_NESTING ? whole : this.interpolate(value, known, depth + 1);
    });
  }
}

const NESTING = ["dependencyManagement", "dependencies", "build", "reporting", "profiles"];
const MAX_NESTING = 8;

function pomAt(folder: string, path: string): string | undefined {
  const named = resolveTyped(folder, path);
  const location = isFolder(named) ? join(named, "pom.xml") : named;
  return isFile(location) ? location : undefined;
}
