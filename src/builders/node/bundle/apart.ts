import { dirname, join } from "node:path";
import { isGenerated, packageNameOf } from "../../../starts/node/specifiers.ts";
import { findPackage, wantedBy } from "../closure.ts";
import { installScriptOf } from "../install/scripts.ts";
import { lockfileMissing } from "../lockfiles/lockfile.ts";
import { DependencyUses, type FileUses, usesOfFile } from "./dependency-uses.ts";
import { externalsOf } from "./externals.ts";
import type { BundleImport, BundleJob } from "./job.ts";
import type { InstalledPackage } from "./package-map.ts";
import type { BundledEntry } from "./setup.ts";
import { tracedPackages } from "./traced.ts";

/** The dependencies of a pass that work only as folders in node_modules. */
export interface Apart {
  /** By name. Without a reason, it is one that the others share with the bundle. */
  reasons: Record<string, string | null>;
  /** What they import, or may load by name, without depending on it. */
  imports: BundleImport[];
  loadsByName: boolean;
}

const NATIVE = "native code";
const NOT_DATA =
  /\.([cm]?[jt]sx?|map|md|markdown|txt|flow)$|(^|\/)(package\.json|tsconfig[^/]*|licen[cs]e[^/]*|\.[^/]*)$/i;

/** `externals` are shipped already. */
export async function findApart(
  outcome: BundledEntry,
  externals: readonly BundleImport[],
  job: BundleJob,
): Promise<Apart> {
  const { lookups, findings, graph } = outcome;
  const reasons = new Map<InstalledPackage, string>();
  let loadsByName = false;
  for (const [installed, locations] of graph.packages) {
    const found = [
      ...(await DependencyUses.of(installed.install, job.context).ofFiles(locations, job.context)).values(),
    ];
    const lacking = findings.missing.filter(({ importer }) => locations.includes(importer));
    const reason = reasonFor(installed, found, lacking);
    if (reason !== undefined) reasons.set(installed, hasPlatformAddon(installed, lookups) ? NATIVE : reason);
    loadsByName ||= found.some(({ uses }) => uses.some(({ kind }) => kind === "computed" || kind === "package"));
  }
  await refuseUnlocked(outcome, job);

  const named = externalsOf(externals, lookups.packages, job).flatMap(
    (need) => findPackage(need, lookups.packages.installs)?.location ?? [],
  );
  for (const installed of tracedPackages(outcome, named)) if (!reasons.has(installed)) reasons.set(installed, "traced");
  const result: Apart = { reasons: {}, imports: [], loadsByName };
  // Whatever they depend on is shipped with them. A second copy in the bundle would have its own classes and state.
  const places = new Set([...[...reasons.keys()].map(({ place }) => place), ...named]);
  for (const place of places) {
    const installed = lookups.packages.packageAt(place);
    if (installed === undefined) continue;
    const { name, packageJson, location } = installed;
    if (graph.packages.has(installed)) result.reasons[name] = reasons.get(installed) ?? result.reasons[name] ?? null;
    const declared = wantedBy(packageJson, place).map((need) => need.name);
    const production = job.checkout.declaredFor(job.request.source).production;
    const others = [
      ...graph.packagesImportedBy(installed).map((other) => other.name),
      ...Object.keys(packageJson.peerDependenciesMeta ?? {}).filter((peer) => production.includes(peer)),
    ].filter((other) => other !== name && !declared.includes(other));
    result.imports.push(
      ...others.map((specifier) => ({ importer: join(location, "package.json"), specifier, resolved: undefined })),
    );
    for (const next of [...declared, ...others]) {
      const found = findPackage({ name: packageNameOf(next), from: place }, lookups.packages.installs);
      if (found !== undefined) places.add(found.location);
    }
  }
  return result;
}

function reasonFor(
  { files, packageJson, hasAddon }: InstalledPackage,
  found: readonly FileUses[],
  lacking: readonly BundleImport[],
): string | undefined {
  if (hasAddon) return NATIVE;
  if (lacking.some(({ specifier }) => isGenerated(specifier))) return "generated code";
  if (lacking.length > 0 && installScriptOf(packageJson) !== undefined) return "files from its install script";
  const hasData = (): boolean => files.some(({ path }) => !NOT_DATA.test(path));
  const uses = found.flatMap(({ uses, asksFirst }) =>
    asksFirst && !hasData() ? uses.filter((use) => use.kind !== "path" || use.path !== "") : uses,
  );
  if (uses.some((use) => use.kind === "path" && use.as !== "code")) return "files beside its code";
  if (uses.some(({ kind }) => kind === "path")) return "code that it loads by path";
  return uses.length > 0 ? "imports computed at run time" : undefined;
}

/** Native code often comes as an optional dependency for each platform. */
function hasPlatformAddon({ packageJson, place }: InstalledPackage, { packages }: BundledEntry["lookups"]): boolean {
  return Object.keys(packageJson.optionalDependencies ?? {}).some((name) => {
    const found = findPackage({ name, from: place }, packages.installs);
    return found !== undefined && packages.packageAt(found.location)?.hasAddon;
  });
}

/** Only what a lockfile installs can be shipped for Lambda's platform. */
async function refuseUnlocked({ findings, lookups }: BundledEntry, { request, context }: BundleJob): Promise<void> {
  for (const location of context.allows("lockfile-missing") ? [] : findings.ownFiles) {
    const name = lookups.packages.split(dirname(location))?.name;
    if (name === undefined) continue;
    const needsFiles =
      location.endsWith(".node") || (await usesOfFile(location))?.uses.some(({ kind }) => kind === "path");
    if (needsFiles)
      throw lockfileMissing(request.source, `${name} cannot be bundled, and has to be installed beside the bundle`);
  }
}
