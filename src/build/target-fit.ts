// Whether a package can run with another runtime or architecture than it was built for.

import type { ManifestEntry } from "../archive/manifest/manifest.ts";
import { ARCHITECTURES, type Architecture, familyOf } from "../aws/lambda/runtimes.ts";
import { findForeignBinaries } from "../starts/native/binaries.ts";
import { readManifest } from "../store/records/manifests.ts";
import type { Store } from "../store/store.ts";
import { quote } from "../system/text.ts";
import type { Package } from "../workspace/workspace.ts";

/** `format` is there if the files were read, rather than only the store's manifest. Undefined if neither was. */
type Files = readonly (ManifestEntry & { format?: string })[] | undefined;

export interface Misfit {
  message: string;
  fix: string;
}

const NATIVE_CODE = /\.(node|so(\.\d+)*)$/;
const FOR_ONE_VERSION =
  /(^|\/)(python\d\.\d+|ruby\/(gems\/)?\d[\d.]+|nodejs\/node\d+)\/|(^|\/)(?<!__pycache__\/)[^/]+\.pyc$/;
const LARGEST_SCRIPT = 100_000;

export function fitsRuntime(pkg: Package, files: Files, runtime: string): boolean {
  const built = pkg.target.runtime ?? runtime;
  const family = familyOf(built);
  if (built === runtime || family !== familyOf(runtime)) return built === runtime;
  if (family === "provided") return true;
  const isLater = runtime.localeCompare(built, "en", { numeric: true }) > 0;
  if (family === "java") return isLater;
  if (family !== "node" && family !== "python" && family !== "ruby") return false;
  if (files === undefined) return family === "node" && isLater;
  if (files.some(({ path }) => NATIVE_CODE.test(path) || FOR_ONE_VERSION.test(path))) return false;
  // A builder chooses its syntax and dependencies for the package's runtime, which an earlier one may not run.
  const isPlain = pkg.kind === "source" && pkg.build.use === "files";
  return isLater || isPlain || (family === "python" && !files.some(({ path }) => path.includes(".dist-info/")));
}

export function fitsArchitecture(pkg: Package, files: Files, cpu: Architecture): boolean {
  const built = pkg.target.architecture;
  if (cpu === built || pkg.kind === "image") return cpu === built;
  // x86_64 is also what a package has that says nothing.
  if (files === undefined) return built === "x86_64";
  // The store's manifest has no formats; the build made sure that its native code is for the package's CPU.
  const guess = ({ path, size, executable }: ManifestEntry): string => {
    const isProgram = (path === "bootstrap" || (executable && !/\.\w+$/.test(path))) && size > LARGEST_SCRIPT;
    if (!NATIVE_CODE.test(path) && !isProgram) return "";
    return /aarch64|arm64/.test(path) ? "linux-arm64" : /x86[_-]64|x64/.test(path) ? "linux-x86_64" : `linux-${built}`;
  };
  const sniffed = files.map((file) => ({ path: file.path, format: file.format ?? guess(file) }));
  const isFor = (wanted: string) => (file: { format: string }) => file.format === `linux-${wanted}`;
  return sniffed.some(isFor(cpu)) ? !findForeignBinaries(sniffed, cpu).some(isFor(built)) : !sniffed.some(isFor(built));
}

export function runtimeMisfit(pkg: Package, argument: string, shown: string): Misfit {
  const built = pkg.target.runtime;
  return {
    message: `${argument} is ${shown}, but the package ${quote(pkg.name)} is built for ${built}`,
    fix: `set ${argument} to ${built}, or change the package's runtime in the config and build again`,
  };
}

export function architectureMisfit(pkg: Package, argument: string, shown: string): Misfit {
  const built = pkg.target.architecture;
  return {
    message: `it runs on ${shown}, but the package ${quote(pkg.name)} is built for ${built}`,
    fix: `set ${argument} = [${quote(built)}], or change the package's architecture in the config and build again`,
  };
}

/** Why a function with these settings cannot run the stored artifact. Reads the store only if they differ. */
export async function findStoredMisfit(
  store: Store,
  pkg: Package,
  digest: string,
  { runtime, architecture }: { runtime: string | undefined; architecture: string | undefined },
): Promise<Misfit | undefined> {
  const cpu = ARCHITECTURES.find((one) => one === architecture) ?? pkg.target.architecture;
  const isOtherRuntime = runtime !== undefined && (pkg.target.runtime ?? runtime) !== runtime;
  if (!isOtherRuntime && cpu === pkg.target.architecture) return undefined;
  const files = pkg.kind === "image" ? undefined : (await readManifest(store, pkg.name, digest))?.entries;
  if (isOtherRuntime && !fitsRuntime(pkg, files, runtime)) return runtimeMisfit(pkg, "runtime", quote(runtime));
  return fitsArchitecture(pkg, files, cpu) ? undefined : architectureMisfit(pkg, "architectures", quote(cpu));
}
