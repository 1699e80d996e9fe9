import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { cannotRun, type LocalFunction, requireRunnable } from "../../starts/run/launch.ts";
import type { ZipRun } from "../../starts/run/run-zip.ts";
import type { ZipArtifact } from "../../store/artifact.ts";
import { openStore } from "../../store/open.ts";
import { isFolder } from "../../system/files/lookup.ts";
import type { Host } from "../../system/progress.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";
import { type Pipeline, withPipeline } from "../pipeline/pipeline.ts";
import type { Resolution } from "../pipeline/resolution.ts";
import { resolvePackages } from "../pipeline/resolve-all.ts";

/** Throws `cannot-run-locally` for a package that is no function of ours to run. */
type PrepareRun = (pkg: Package) => Promise<Omit<ZipRun, "timeoutSeconds">>;

/** Builds the functions and their layers, and lends `work` their zips. Writes neither to the store nor to tfvars. */
export async function withZips<T>(
  workspace: Workspace,
  functions: readonly Package[],
  host: Host,
  work: (prepareRun: PrepareRun) => Promise<T>,
): Promise<T> {
  const names = new Set(
    functions
      .filter((pkg) => canRun(pkg, workspace))
      .flatMap(({ name, layers }) => [name, ...(layers?.packages ?? [])]),
  );
  const packages = workspace.withStack(null).packages.filter(({ name }) => names.has(name));
  const store = await openStore(workspace.storeSettings(), host);
  return withPipeline({ workspace, store, host }, async (pipeline) => {
    const resolutions = await resolvePackages(packages, pipeline, (_pkg, resolution) => resolution);
    const layers = new Map<string, Promise<Buffer>>();
    const zipOf = (name: string): Promise<Buffer> => readZipOf(name, resolutions.get(name) as Resolution, pipeline);
    const layerOf = (name: string): Promise<Buffer> =>
      layers.get(name) ?? (layers.set(name, zipOf(name)).get(name) as Promise<Buffer>);
    return work(async (pkg) => ({
      ...functionOf(pkg, workspace),
      architecture: pkg.target.architecture,
      zip: await zipOf(pkg.name),
      layers: await Promise.all((pkg.layers?.packages ?? []).map(layerOf)),
    }));
  });
}

/** Throws `cannot-run-locally` if the config alone shows that the package cannot run here. */
export function functionOf(pkg: Package, workspace: Workspace): LocalFunction {
  const { runtime, handler, layer } = pkg.target;
  if (pkg.kind === "image") throw cannotRun("an image does not run locally", "deploy it, and invoke the function");
  if (layer) throw cannotRun("a layer has no handler", "name a function that lists it under layers");
  if (runtime === undefined) throw cannotRun("the config gives no runtime", "set the package's runtime");
  const [source = workspace.root] =
    pkg.kind === "source" ? pkg.sources.flatMap((each) => ("from" in each ? each.from : [])) : [];
  const fn = { name: pkg.name, runtime, handler, sdkFolder: isFolder(source) ? source : dirname(source) };
  requireRunnable(fn);
  return fn;
}

function canRun(pkg: Package, workspace: Workspace): boolean {
  try {
    functionOf(pkg, workspace);
    return true;
  } catch {
    return false;
  }
}

async function readZipOf(name: string, resolution: Resolution, { store, zipper }: Pipeline): Promise<Buffer> {
  if (resolution.state !== "built" || resolution.artifact)
    return store.readArtifact(resolution.artifact as ZipArtifact);
  const zip = await zipper.zip(name, resolution.manifest);
  return "bytes" in zip ? zip.bytes : readFileSync(zip.path);
}
