// The document has no time, stack, bucket, registry or tool version, so one release always gives the same bytes.

import parseSpdx from "spdx-expression-parse";
import type { ContainedPackage } from "../../store/records/contents.ts";
import { sha256 } from "../../system/hash.ts";
import { compareText } from "../../system/text.ts";

export interface DescribedPackage {
  name: string;
  kind: "zip" | "image";
  digest: string;
  /** Of the artifact, in hex. */
  sha256: string;
  dependencies: readonly ContainedPackage[];
  /** Why it may hold more than `dependencies`. */
  incomplete: string | undefined;
}

type License = { license: { id: string } | { name: string } } | { expression: string };

export interface SbomComponent {
  type: "application" | "container" | "library";
  "bom-ref": string;
  name: string;
  version?: string;
  purl?: string;
  hashes?: { alg: "SHA-256"; content: string }[];
  licenses?: License[];
  properties?: { name: string; value: string }[];
}

/** CycloneDX 1.6. */
export interface Sbom {
  bomFormat: "CycloneDX";
  specVersion: "1.6";
  serialNumber: string;
  version: 1;
  metadata: { tools: { components: Pick<SbomComponent, "type" | "name">[] }; component: SbomComponent };
  /** The packages, and then each dependency once. */
  components: SbomComponent[];
  dependencies: { ref: string; dependsOn: string[] }[];
  compositions: { aggregate: "complete" | "incomplete"; assemblies: string[]; dependencies: string[] }[];
}

const RELEASE = "release";

export function toCycloneDx(release: string, packages: readonly DescribedPackage[]): Sbom {
  const content = {
    metadata: {
      tools: { components: [{ type: "application", name: "lambda-ship" }] },
      component: { type: "application", "bom-ref": RELEASE, name: "release", version: release },
    },
    components: [...packages.map(packageComponent), ...libraryComponents(packages)],
    dependencies: [
      { ref: RELEASE, dependsOn: packages.map(refOf) },
      ...packages.map((pkg) => ({ ref: refOf(pkg), dependsOn: [...new Set(pkg.dependencies.map(purlOf))].sort() })),
    ],
    compositions: compositionsOf(packages),
  } satisfies Partial<Sbom>;
  const serialNumber = `urn:uuid:${uuidOf(JSON.stringify(content))}`;
  return { bomFormat: "CycloneDX", specVersion: "1.6", serialNumber, version: 1, ...content };
}

function refOf({ name }: DescribedPackage): string {
  return `package:${name}`;
}

function packageComponent(pkg: DescribedPackage): SbomComponent {
  return {
    type: pkg.kind === "image" ? "container" : "application",
    "bom-ref": refOf(pkg),
    name: pkg.name,
    version: pkg.digest,
    hashes: [{ alg: "SHA-256", content: pkg.sha256 }],
    ...(pkg.incomplete && { properties: [{ name: "lambda-ship:incomplete", value: pkg.incomplete }] }),
  };
}

function libraryComponents(packages: readonly DescribedPackage[]): SbomComponent[] {
  const byPurl = new Map<string, ContainedPackage>();
  for (const each of packages.flatMap(({ dependencies }) => dependencies))
    if (!byPurl.get(purlOf(each))?.license) byPurl.set(purlOf(each), each);
  return [...byPurl]
    .sort(([a], [b]) => compareText(a, b))
    .map(([purl, { name, version, license }]) => ({
      type: "library",
      "bom-ref": purl,
      name,
      ...(version && { version }),
      purl,
      ...(license && { licenses: [licenseOf(license)] }),
    }));
}

function purlOf({ ecosystem, name, version }: ContainedPackage): string {
  const path = name
    .split(ecosystem === "maven" ? ":" : "/")
    .map(encodeURIComponent)
    .join("/");
  // Advisories number Go's standard library without its "go".
  const number = ecosystem === "golang" ? version?.replace(/^go/, "") : version;
  return `pkg:${ecosystem}/${path}${number ? `@${encodeURIComponent(number)}` : ""}`;
}

function licenseOf(declared: string): License {
  try {
    const parsed = parseSpdx(declared);
    const isOneId = "license" in parsed && parsed.license === declared && !declared.includes("LicenseRef-");
    return isOneId ? { license: { id: declared } } : { expression: declared };
  } catch {
    return { license: { name: declared } };
  }
}

function compositionsOf(packages: readonly DescribedPackage[]): Sbom["compositions"] {
  const incomplete = packages.filter((pkg) => pkg.incomplete !== undefined).map(refOf);
  const complete = packages.filter((pkg) => pkg.incomplete === undefined).map(refOf);
  (incomplete.length > 0 ? incomplete : complete).unshift(RELEASE);
  return (["incomplete", "complete"] as const).flatMap((aggregate) => {
    const refs = { incomplete, complete }[aggregate];
    return refs.length > 0 ? { aggregate, assemblies: refs, dependencies: refs } : [];
  });
}

/** In the layout of a name-based UUID, which every reader of CycloneDX accepts. */
function uuidOf(text: string): string {
  return sha256(text).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-5$3-8$4-$5");
}
