import { resolve } from "node:path";
import { isSettled } from "../../../archive/manifest/stat-cache.ts";
import type { PackageFile } from "../../../archive/package-file.ts";
import { ReadLog } from "../../../archive/reads/log.ts";
import { handlerFiles } from "../../../starts/handlers.ts";
import { exportNameOf, refuseCallback, refusesCallbacks, requireExport } from "../../../starts/node/handler.ts";
import type { ContainedPackage } from "../../../store/records/contents.ts";
import { show } from "../../../system/files/lookup.ts";
import type { Traced } from "../../trace.ts";
import { bundledCopiesOf } from "../across-reads.ts";
import type { NodeRead } from "../checkout.ts";
import { refuseIgnored, refuseIgnoredInSiblings } from "../ignored.ts";
import { scriptSkipped, skippedBuild } from "../install/scripts.ts";
import { bundledIn } from "./contents.ts";
import { withEsbuild } from "./esbuild.ts";
import { describeMessage, MESSAGES_SHOWN } from "./failure.ts";
import { TYPES_IMPORT } from "./helpers.ts";
import type { BundleJob } from "./job.ts";
import { tellOfLeftOut } from "./left-out.ts";
import { checkLeftToLayers, refuseRequiredModules } from "./missing.ts";
import { type BundlePart, bundleParts, filesOf } from "./parts.ts";
import { inputsOf } from "./pass.ts";
import { refuseBundledSecrets } from "./secrets.ts";
import type { BundledEntry, FinalEntry } from "./setup.ts";
import { shipExternals } from "./ship.ts";
import { readsOfSiblingOutput } from "./siblings.ts";

export interface Bundle {
  files: PackageFile[];
  contents: ContainedPackage[];
  traced: Traced;
}

const ATTEMPTS = 3;

/** Bundles one package, and says what that depended on. */
export async function bundle(job: BundleJob): Promise<Bundle> {
  const { request, context } = job;
  context.status("bundling");
  // Its process gets ready while the dependencies are looked up.
  await withEsbuild(async ({ transform }) => void transform("").catch(() => {}));
  let earlier: string | undefined;
  for (let tries = 1; ; tries++) {
    const parts = await bundleParts(job);
    const outcomes = parts.map(({ outcome }) => outcome);
    const { lookups, startedMs } = parts[0].outcome;
    const shipped = await shipExternals(parts, job);
    const own = outcomes.flatMap((outcome) => readsOf(outcome, job));
    // After several passes, only a new look at the disk is later than all of them.
    const checkout = parts.length > 1 ? lookups.checkout.withDiskReadAgain() : lookups.checkout;
    const list = checkout.toRecord([...own, ...shipped.reads, ...(await readsOfCopies(own, job))]);
    const reads = new ReadLog();
    const digest = await reads.during(() => checkout.digestOf(list, request, context));
    // The inputs are read after esbuild has read them. Only if none was written meanwhile are they the same.
    const isStable = isSettled(checkout.disk.changedMs, startedMs) || digest === earlier;
    earlier = digest;
    if (!isStable && tries < ATTEMPTS) continue;

    if (!isStable)
      context.warn("inputs-changed", "its inputs changed while it was built, so the next build bundles it again");
    await checkHandler(parts[0]);
    for (const { outcome, files } of parts) {
      await refuseSkippedBuild(outcome, job);
      reportWarnings(outcome, job);
      await checkLeftToLayers(outcome, job);
      await refuseRequiredModules(outcome, job);
      await refuseBundledSecrets(outcome.findings.ownFiles, files, job);
      refuseIgnored(outcome.findings.ownFiles, outcome.own.files, job.pkg, context);
    }
    refuseIgnoredInSiblings(shipped.reads, job.pkg, context);
    if (shipped.summary !== undefined) context.tell(shipped.summary);
    tellOfLeftOut(parts, job);
    const gaps = outcomes.flatMap((outcome) => gapsOf(outcome, job));
    if (!isStable || digest === undefined) gaps.push("its inputs changed while it was built");
    return {
      files: [...filesOf(parts), ...shipped.files],
      contents: [...parts.flatMap(bundledIn), ...shipped.contents],
      traced: { list, digest, reads, gaps },
    };
  }
}

function readsOf({ findings, lookups, reads }: FinalEntry, job: BundleJob): NodeRead[] {
  const outputs = job.checksOutput ? readsOfSiblingOutput(findings.ownFiles, job) : [];
  // What is in the dependency cache follows from the lockfile, or from the copy that install scripts ran in.
  const inCopy = findings.ownFiles.flatMap((location) => lookups.packages.installWith(location) ?? []);
  return [
    ...reads.filter(([, location]) => lookups.packages.installWith(location) === undefined),
    ...[...new Set(inCopy)].map(({ lockfile }): NodeRead => ["install", lockfile.root]),
    ...outputs,
  ];
}

async function readsOfCopies(reads: readonly NodeRead[], { checkout, earlierReads }: BundleJob): Promise<NodeRead[]> {
  const earlier = earlierReads.flatMap(([kind, root = ""]) => (kind === "copies" ? resolve(checkout.root, root) : []));
  return [...earlier, ...(await bundledCopiesOf(reads, checkout)).keys()].map((root) => ["copies", root]);
}

async function refuseSkippedBuild(outcome: FinalEntry, job: BundleJob): Promise<void> {
  const { lockfile, request, pkg, context } = job;
  const script = lockfile && skippedBuild(lockfile, request, pkg, context);
  if (!script) return;
  const made = (await import("../skipped-build.ts")).madeForBundle(outcome, job);
  if (made !== undefined) throw scriptSkipped(script, lockfile, `make ${show(made)}`);
}

async function checkHandler({ outcome, job, exported }: BundlePart): Promise<void> {
  const { handler } = job.pkg.target;
  const name = exportNameOf(handler ?? "") ?? "";
  const isExported = exported?.includes(name);
  // A layer's handler calls the bundle under a name that only the function's variables give.
  if (handler === undefined || !handlerFiles(handler, "nodejs").includes(job.settings.outfile)) return;
  if (isExported && !refusesCallbacks(job.pkg.target)) return;
  const [{ readCode }, { exportsOf, parameterCountOf }] = await Promise.all([
    import("./own-code.ts"),
    import("../../../starts/node/code/exports.ts"),
  ]);
  const { program } = await readCode(outcome.entry, outcome.lookups);
  refuseCallback(job.pkg.target, program && parameterCountOf(program, name), job.context);
  if (isExported) return;
  const written = program ? exportsOf(program) : { names: [], isComplete: false };
  // An ES module that is made of CommonJS has only a default export.
  const isWrapped = exported === undefined && job.settings.format === "esm";
  const found = isWrapped ? { names: ["default"], isComplete: true } : written;
  requireExport(handler, outcome.labels.of(outcome.graph.start), found, job.context);
}

function gapsOf({ findings, lookups }: BundledEntry, { context }: BundleJob): string[] {
  const read = findings.reads.filter(([kind]) => kind === "file").map(([, location]) => location);
  const stray = read.find((location) => lookups.packages.split(location) && !lookups.packages.installWith(location));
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
  return [
    ...(stray !== undefined || isLinked ? ["it reads node_modules, which no lockfile accounts for"] : []),
    ...(findings.tsconfigs.every(({ isWhole }) => isWhole) ? [] : ["its tsconfig cannot be read in full"]),
  ];
}

function reportWarnings({ pass, entry, lookups, findings }: BundledEntry, { context }: BundleJob): void {
  if (pass.warnings.length === 0) return;
  const own = new Set([
    ...[...inputsOf(pass, entry)].map(pass.locate),
    ...findings.reads.map(([, location]) => location),
  ]);
  const warnings = pass.warnings
    .filter(({ location }) => !location || own.has(pass.locate(location.file)))
    // What `require.resolve` names is shipped, and decorator metadata asks for names that may be only types.
    .filter(({ id, location }) => id !== "require-resolve-not-external" && !location?.lineText.includes(TYPES_IMPORT));
  for (const warning of warnings.slice(0, MESSAGES_SHOWN))
    context.warn("bundler-warning", describeMessage(warning, pass, lookups));
}
