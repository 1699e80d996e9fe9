import { isSettled } from "../../../archive/manifest/stat-cache.ts";
import type { PackageFile } from "../../../archive/package-file.ts";
import { show } from "../../../files/lookup.ts";
import { requireUnchanged } from "../../inputs/package-files.ts";
import type { Trace } from "../../trace.ts";
import type { NodeRead } from "../checkout.ts";
import { collectModules } from "../closure.ts";
import { Installs } from "../installs.ts";
import { traceShipped } from "../locked-reads.ts";
import { lockfileMissing } from "../lockfiles/lockfile.ts";
import { type External, externalsOf } from "./externals.ts";
import { describe, explainFailure, MESSAGES_SHOWN } from "./failure.ts";
import type { BundleJob } from "./job.ts";
import { outputOf } from "./output.ts";
import { splitAtPackage } from "./package-map.ts";
import { inputsOf } from "./pass.ts";
import { refuseBundledSecrets } from "./secrets.ts";
import { type Outcome, runEsbuild } from "./setup.ts";
import { readsOfSiblingOutput } from "./siblings.ts";

export interface Bundle {
  files: PackageFile[];
  traced: ReturnType<Trace["result"]>;
}

const ATTEMPTS = 3;

/** Bundles one package, and says what that depended on. */
export async function bundle(job: BundleJob): Promise<Bundle> {
  const { request, context } = job;
  context.status("bundling");
  let earlier: string | undefined;
  for (let attempt = 1; ; attempt++) {
    const outcome = await runEsbuild(job);
    const { entry, pass, lookups, labels, findings, startedMs } = outcome;
    requireIntactInstalls(outcome);
    if (pass.errors.length > 0) throw await explainFailure(pass, lookups);
    const shipped = await shipExternals(externalsOf(findings.externals, lookups.packages, job), outcome, job);
    const reads = lookups.checkout.toRecord([...(await readsOf(outcome, job)), ...shipped.reads]);
    const digest = await lookups.checkout.digestOf(reads, request, context);
    // The inputs are read after esbuild has read them. Only if none was written meanwhile are they the same.
    const isStable = isSettled(lookups.checkout.disk.changedMs, startedMs) || digest === earlier;
    earlier = digest;
    if (!isStable && attempt < ATTEMPTS) continue;

    if (!isStable)
      context.warn("inputs-changed", "its inputs changed while it was built, so the next build bundles it again");
    reportWarnings(outcome, job);
    const files = outputOf(pass, entry, labels, job.settings);
    await refuseBundledSecrets(findings.ownFiles, files, job);
    const isKnown = inputsAreKnown(outcome, job) && isStable;
    return { files: [...files, ...shipped.files], traced: isKnown && digest ? { reads, digest } : undefined };
  }
}

async function readsOf({ findings, lookups }: Outcome, job: BundleJob): Promise<NodeRead[]> {
  const outputs = job.checksOutput ? await readsOfSiblingOutput(findings.ownFiles, job) : [];
  // What is in the dependency cache follows from the lockfile, or from the copy that install scripts ran in.
  const inCopy = findings.ownFiles.flatMap((location) => lookups.packages.installWith(location) ?? []);
  return [
    ...findings.reads.filter(([, location]) => lookups.packages.installWith(location) === undefined),
    ...[...new Set(inCopy)].map(({ lockfile }): NodeRead => ["install", lockfile.root]),
    ...outputs,
  ];
}

async function shipExternals(
  externals: readonly External[],
  { lookups, findings }: Outcome,
  job: BundleJob,
): Promise<{ files: PackageFile[]; reads: NodeRead[] }> {
  if (externals.length === 0) return { files: [], reads: [] };
  const { request, checksOutput, checkout, context } = job;
  const inUse = lookups.packages.lockfiles;
  if (inUse.length === 0) throw lockfileMissing(request.source, "build.external names packages to install");
  const provided = request.options.provided ?? [];
  const { reads, lockfiles } = await traceShipped(externals, { inUse, provided, checksOutput }, checkout);
  const installs = new Installs(checkout, request, context);
  const modules = await Promise.all([...lockfiles].map((lockfile) => installs.of(lockfile, true)));
  // A bundled package may be what imports an external one, so the places of all of them count.
  const placed = findings.reads.flatMap((read): NodeRead[] =>
    read[0] === "bundled" ? [["shipped", read[1], read[2], read[3]]] : [],
  );
  return { files: collectModules(externals, modules, request.options, context), reads: [...reads, ...placed] };
}

/** esbuild reads the cache for itself, and would take an optional import that was deleted meanwhile for absent. */
function requireIntactInstalls({ lookups, findings, intact }: Outcome): void {
  const names = new Set(findings.packageNames.filter((name) => !intact.has(name)));
  for (const { packages } of names.size > 0 ? lookups.packages.installs : []) {
    for (const [place, files] of packages) {
      if (names.has(splitAtPackage(place)?.name ?? "")) for (const file of files) requireUnchanged(file);
    }
  }
  for (const name of names) intact.add(name);
}

function inputsAreKnown({ findings, lookups }: Outcome, { context }: BundleJob): boolean {
  const read = findings.reads.filter(([kind]) => kind === "file").map(([, location]) => location);
  const stray = read.find((location) => splitAtPackage(location) && !lookups.packages.installWith(location));
  if (stray !== undefined) {
    context.warn(
      "unlocked-dependencies",
      `no lockfile accounts for ${show(stray)}, so it is bundled on every build from node_modules as it is`,
    );
  }
  // A package that is linked into node_modules by hand is read at its real location.
  const isLinked = findings.reads.some(
    (each) => each[0] === "unlocked" && lookups.checkout.disk.unlocked(each[1], each[2]),
  );
  return stray === undefined && !isLinked && findings.tsconfigs.every(({ isWhole }) => isWhole);
}

function reportWarnings({ pass, entry, lookups, findings }: Outcome, { context }: BundleJob): void {
  if (pass.warnings.length === 0) return;
  const own = new Set([
    ...[...inputsOf(pass, entry)].map(pass.locate),
    ...findings.reads.map(([, location]) => location),
  ]);
  const warnings = pass.warnings.filter(({ location }) => !location || own.has(pass.locate(location.file)));
  for (const warning of warnings.slice(0, MESSAGES_SHOWN))
    context.warn("bundler-warning", describe(warning, pass, lookups));
}
