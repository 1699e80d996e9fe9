import { dirname } from "node:path";
import type { PackageFile } from "../../../archive/package-file.ts";
import { packageNameOf } from "../../../starts/node/specifiers.ts";
import type { ContainedPackage } from "../../../store/records/contents.ts";
import type { NodeRead } from "../checkout.ts";
import { collectModules } from "../closure.ts";
import { Installs } from "../installs.ts";
import { traceShipped } from "../locked-reads.ts";
import { lockfileMissing } from "../lockfiles/lockfile.ts";
import { contentsOf } from "../shipped-contents.ts";
import { namesAlong } from "./contents.ts";
import { externalsOf } from "./externals.ts";
import type { BundleJob } from "./job.ts";
import type { BundlePart } from "./parts.ts";

export interface Shipped {
  files: PackageFile[];
  reads: NodeRead[];
  contents: ContainedPackage[];
  /** What was kept apart without being asked for, and why. */
  summary: string | undefined;
}

/** The node_modules folder beside the bundles. */
export async function shipExternals(parts: readonly BundlePart[], job: BundleJob): Promise<Shipped> {
  const { request, checksOutput, checkout, context } = job;
  const asked = parts.flatMap(({ outcome: { findings, imports, lookups } }) =>
    externalsOf(findings.externals, lookups.packages, job, imports),
  );
  const externals = [...new Map(asked.reverse().map((each) => [each.alias ?? each.name, each])).values()].reverse();
  const inUse = [...new Set(parts.flatMap(({ outcome }) => outcome.lookups.packages.lockfiles))];
  if (externals.every(({ isOptional }) => isOptional && inUse.length === 0))
    return { files: [], reads: [], contents: [], summary: undefined };
  if (inUse.length === 0) throw lockfileMissing(request.source, "build.external names packages to install");

  const provided = request.options.provided ?? [];
  const { reads, lockfiles } = await traceShipped(externals, { inUse, provided, checksOutput }, checkout);
  const installs = new Installs(checkout, request, context);
  const modules = await Promise.all([...lockfiles].map((lockfile) => installs.of(lockfile, true)));
  // A bundled package may be what imports an external one, so the places of all of them count.
  const placed = parts.flatMap(({ outcome }) =>
    outcome.reads.flatMap((read): NodeRead[] =>
      read[0] === "bundled" ? [["shipped", read[1], read[2], read[3]]] : [],
    ),
  );
  const isTool = (name: string): boolean => {
    reads.push(["tool", request.source, name]);
    return checkout.isTool(request.source, name);
  };
  const { files, packages } = await collectModules(externals, modules, request.options, context, isTool);
  const { checkShipped } = await import("../check-shipped.ts");
  checkShipped(packages, job.pkg.target, request.options, context);
  return {
    files,
    reads: [...reads, ...placed, ["declared", request.source]],
    contents: withWays(contentsOf(packages, files), parts),
    summary: summaryOf(
      parts,
      externals.map(({ name }) => name),
    ),
  };
}

/** Starts each package's `via` from the function's own code. */
function withWays(packages: readonly ContainedPackage[], parts: readonly BundlePart[]): ContainedPackage[] {
  const direct = packages.map((each) => ({ ...each, via: [...wayTo(each.via[0] ?? each.name, parts), ...each.via] }));
  // A shipped package may import another without depending on it.
  const importerOf = (name: string): string | undefined =>
    parts.flatMap(({ outcome: { imports, lookups } }) =>
      imports.flatMap(
        ({ importer, specifier }) => (specifier === name && lookups.packages.packageWith(importer)?.name) || [],
      ),
    )[0];
  return direct.map((each) => {
    const name = importerOf(each.via[0] ?? each.name);
    const importer = name === undefined ? undefined : direct.find((other) => other.name === name);
    return importer ? { ...each, via: [...importer.via, importer.name, ...each.via] } : each;
  });
}

function wayTo(name: string, parts: readonly BundlePart[]): string[] {
  for (const { outcome } of parts) {
    const { findings, imports, graph, pass } = outcome;
    const found = [...findings.externals, ...imports].find(({ specifier }) => packageNameOf(specifier) === name);
    const path = found && graph.paths.find((each) => pass.locate(each) === found.importer);
    if (path) return namesAlong(graph.wayTo(path), outcome);
  }
  return [];
}

function summaryOf(parts: readonly BundlePart[], names: readonly string[]): string | undefined {
  const reasons = new Map<string, string>();
  for (const { outcome } of parts) {
    const own = outcome.imports.filter(({ importer }) => !outcome.lookups.isDependency(dirname(importer)));
    for (const { specifier } of own) reasons.set(packageNameOf(specifier), "loaded by name");
    for (const [name, reason] of Object.entries(outcome.apart))
      reasons.set(name, reason ?? reasons.get(name) ?? "shared with one of these");
  }
  const byReason = new Map<string, string[]>();
  for (const name of new Set(names)) {
    const reason = reasons.get(name);
    if (reason !== undefined) byReason.set(reason, [...(byReason.get(reason) ?? []), name]);
  }
  const groups = [...byReason].map(([reason, group]) => `${group.join(", ")} (${reason})`);
  const isShared = (group: string): number => Number(group.endsWith("these)"));
  return groups.length > 0 ? `not bundled: ${groups.sort((a, b) => isShared(a) - isShared(b)).join("; ")}` : undefined;
}
