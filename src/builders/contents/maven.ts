import { posix } from "node:path";
import { type PackageFile, sizeOf } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";
import { readZip, type ZipEntry } from "../../archive/zip/reader.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";
import { type Identity, unsized } from "./owners.ts";
import { elementsOf, textIn, without } from "./pom-text.ts";

type Entry = Pick<ZipEntry, "name" | "read">;

interface Artifact extends Identity {
  artifactId: string;
  pom: string;
}

const DESCRIPTION = /^META-INF\/maven\/([^/]+)\/([^/]+)\/pom\.properties$/;

/** The artifacts that Maven has described in a jar: one, or several in a fat jar. */
export async function artifactsIn(entries: readonly Entry[]): Promise<Artifact[]> {
  const artifacts: Artifact[] = [];
  for (const entry of entries) {
    const [, group, artifactId] = DESCRIPTION.exec(entry.name) ?? [];
    if (artifactId === undefined) continue;
    const folder = posix.dirname(entry.name);
    const pom = without(String((await entries.find(({ name }) => name === `${folder}/pom.xml`)?.read()) ?? ""));
    const version = /^version=(\S+)/m.exec(String(await entry.read()))?.[1] ?? null;
    const licenses = elementsOf(pom, "license").flatMap((license) => textIn(license, "name") ?? []);
    const license = licenses.join(", ") || null;
    artifacts.push({ ecosystem: "maven", name: `${group}:${artifactId}`, version, license, artifactId, pom });
  }
  return artifacts;
}

/** `signs` are the jars among the files, and the descriptions that a fat jar's dependencies left in it. */
export async function mavenArtifactsIn(
  files: readonly PackageFile[],
  signs: readonly PackageFile[],
): Promise<ContainedPackage[]> {
  const found: ContainedPackage[] = [];
  for (const jar of signs.filter(({ path }) => path.endsWith(".jar"))) {
    // A jar that only Java can read stays unknown.
    const artifacts = await readZip(bytesOf(jar))
      .then(artifactsIn)
      .catch((): Artifact[] => []);
    const [itself] = artifacts
      .filter(({ artifactId }) => posix.basename(jar.path).includes(artifactId))
      .sort((a, b) => b.artifactId.length - a.artifactId.length);
    for (const artifact of artifacts) {
      const place = artifact === itself ? { size: sizeOf(jar), paths: [jar.path] } : { isEmbedded: true };
      found.push({ ...describe(artifact), ...place });
    }
  }

  const unpacked = await artifactsIn(files.map((file) => ({ name: file.path, read: async () => bytesOf(file) })));
  const isNeeded = ({ artifactId }: Artifact): boolean =>
    unpacked.some(({ pom }) => elementsOf(pom, "dependency").some((each) => textIn(each, "artifactId") === artifactId));
  // The function's own artifact is the one that no other needs. Which classes are whose cannot be told.
  const tops = unpacked.filter((artifact) => !isNeeded(artifact));
  const merged = unpacked.filter((artifact) => tops.length !== 1 || artifact !== tops[0]);
  return [...found, ...merged.map((artifact) => ({ ...describe(artifact), isEmbedded: true }))];
}

function describe({ ecosystem, name, version, license }: Artifact): ContainedPackage {
  return unsized({ ecosystem, name, version, license });
}
