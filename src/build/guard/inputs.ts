// Reads a package's inputs without building it. The build and the guard both do so, with the same few variables, so
// that the two differ only when files do.

import { Inspector } from "../../archive/manifest/inspector.ts";
import type { PackageFile } from "../../archive/package-file.ts";
import { Scanner } from "../../archive/scan/scanner.ts";
import { WorkerPool } from "../../archive/workers/pool.ts";
import type { BuildContext, PreparedBuild } from "../../builders/builder.ts";
import { scanSources } from "../../builders/files/build.ts";
import { LOCAL_STATE } from "../../builders/inputs/input-files.ts";
import { mainSourceOf } from "../../builders/inputs/main-source.ts";
import { digestOf } from "../../builders/inputs/package-files.ts";
import { prepareBuild } from "../../builders/prepare.ts";
import type { Traced } from "../../builders/trace.ts";
import { currentContext, currentEnv, type Variables, withContext } from "../../system/context.ts";
import { isFile } from "../../system/files/lookup.ts";
import { withScratch } from "../../system/files/scratch.ts";
import { cacheDirOf } from "../../workspace/state-folder.ts";
import type { Package, SourcePackage, Workspace, ZipPackage } from "../../workspace/workspace.ts";
import { fingerprintOf } from "../pipeline/fingerprint.ts";

/** Enough to find git and the user's settings files, and to tell a run through npx. None holds a secret. */
const KEPT_VARIABLES = [
  "PATH",
  "HOME",
  "XDG_CONFIG_HOME",
  "GIT_CONFIG_GLOBAL",
  "USERPROFILE",
  "APPDATA",
  "SYSTEMROOT",
  "npm_lifecycle_event",
];

/** Findings are the build's to report. */
const NO_REPORTS = { status: ignore, tell: ignore, warn: ignore, warnOfCheckout: ignore };

export interface InputSettings {
  env: Variables;
  ownFiles: string[];
  varFiles: string[];
}

export interface Inputs {
  fingerprint: string;
  /** What the bundler read, for a package that has one. */
  traced?: Traced | undefined;
}

export function inputSettingsOf(workspace: Workspace): InputSettings {
  const env = Object.fromEntries(KEPT_VARIABLES.map((name) => [name, currentEnv()[name]]));
  return { env, ownFiles: workspace.ownFiles(), varFiles: workspace.varFiles() };
}

/** Undefined where the inputs cannot be known. Runs no builder, and writes nothing. */
export function readInputs(
  pkg: Package,
  context: BuildContext,
  { env }: InputSettings,
): Promise<(Pick<PreparedBuild, "trace"> & { fingerprint: string }) | undefined> {
  const quiet = { ...context, ...NO_REPORTS, writesNothing: true };
  return withContext({ ...currentContext(), env }, async () => {
    if (pkg.kind === "image") {
      const { readImageSources } = await import("../../builders/image/context.ts");
      return pkg.recipe && { fingerprint: (await readImageSources(pkg.recipe, quiet)).digest };
    }
    const { inputs, trace } = await inputsOf(pkg, quiet);
    return inputs === undefined ? undefined : { fingerprint: fingerprintOf({ ...pkg, allow: [] }, inputs), trace };
  });
}

export async function inputsHold(
  pkg: Package,
  { fingerprint, traced }: Inputs,
  context: BuildContext,
  settings: InputSettings,
): Promise<boolean> {
  const now = await readInputs(pkg, context, settings);
  if (now === undefined) return true;
  return now.fingerprint === fingerprint && (await now.trace?.check(traced?.reads ?? [])) === traced?.digest;
}

/** Gives `work` a fresh look at the disk, without a store. */
export function withDisk<T>(
  workspace: Workspace,
  { ownFiles, varFiles }: InputSettings,
  work: (contextFor: (pkg: Package) => BuildContext) => Promise<T>,
): Promise<T> {
  const newPool = (): WorkerPool => new WorkerPool();
  return currentContext().resources.borrow("workers", newPool, async (pool) => {
    const cacheDir = cacheDirOf(workspace);
    const scanner = await Scanner.create(workspace.root, ownFiles, varFiles);
    const inspector = new Inspector(cacheDir, pool, { savesCache: false });
    const shared = { workspace, cacheDir, scanner, inspector, refresh: false, writesNothing: true };
    return withScratch((scratchFolder) =>
      work(({ allow }) => ({ ...shared, ...NO_REPORTS, scratchFolder, allows: (code) => allow.includes(code) })),
    );
  });
}

async function inputsOf(pkg: ZipPackage, context: BuildContext): Promise<Pick<PreparedBuild, "inputs" | "trace">> {
  const files = async (list: PackageFile[]): Promise<{ inputs: string }> => ({ inputs: await digestOf(list, context) });
  // An archive that is gone was cleaned away, which says nothing of its sources.
  if (pkg.kind === "archive")
    return isFile(pkg.archive) ? files(context.scanner.scan([{ from: pkg.archive, to: "" }]).files) : {};
  if (pkg.build.use === "files") return files(scanSources(pkg, context));
  if (pkg.build.use === "python") {
    // A requirements file may need a variable that is not kept. The files in the source still count.
    const prepared = await prepareBuild(pkg, context).catch(() => undefined);
    if (prepared === undefined) return files(withoutLocalState(pkg, context));
    if (prepared.inputs !== undefined) return prepared;
    const { scanOwnFiles } = await import("../../builders/python/own-files.ts");
    return files(scanOwnFiles(pkg, mainSourceOf(pkg), undefined, context));
  }
  const prepared = await prepareBuild(pkg, context);
  // Without dependencies, an unbundled Node package is its files.
  return pkg.build.use === "node" && prepared.inputs === undefined ? files(withoutLocalState(pkg, context)) : prepared;
}

function withoutLocalState(pkg: SourcePackage, context: BuildContext): PackageFile[] {
  return scanSources({ ...pkg, exclude: [...LOCAL_STATE, "venv", ...pkg.exclude] }, context);
}

function ignore(): void {}
