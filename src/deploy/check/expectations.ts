import { withPipeline } from "../../build/pipeline/pipeline.ts";
import { resolvePackages } from "../../build/pipeline/resolve-all.ts";
import type { Artifact } from "../../store/artifact.ts";
import { openStore } from "../../store/open.ts";
import { readContents } from "../../store/records/contents.ts";
import { readManifest } from "../../store/records/manifests.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import type { Host } from "../../system/progress.ts";
import { applyCommand, commandLine } from "../../terraform/next-steps.ts";
import { readOwnTfvars, readTfvars } from "../../terraform/tfvars/file.ts";
import { listingPackages } from "../../workspace/functions.ts";
import { unlessUnset } from "../../workspace/variables.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";
import type { Built, Expectations } from "./rules/rule.ts";

/**
 * What the rules need to know of the packages in `names`. The sources are read unless `trustsTfvars`, or the
 * package's artifact was chosen on purpose. Writes nothing to the store.
 */
export async function readExpectations(
  workspace: Workspace,
  names: ReadonlySet<string>,
  { trustsTfvars }: { trustsTfvars: boolean },
  host: Host,
): Promise<Expectations> {
  const tfvars = readOwnTfvars(workspace);
  const chosen = [...(tfvars?.artifacts ?? [])].filter(
    ([name]) => names.has(name) && (trustsTfvars || tfvars?.pinned.includes(name)),
  );
  const toResolve = workspace.packages.filter(({ name }) => names.has(name) && !chosen.some(([own]) => own === name));
  const store = names.size > 0 ? await openStore(workspace.storeSettings(), host) : undefined;
  const wanted = new Map<string, Built>(
    store && toResolve.length > 0 ? await resolveSources(workspace, store, toResolve, host) : [],
  );
  if (store) {
    await mapConcurrently(chosen, store.concurrency, async ([name, artifact]) => {
      wanted.set(name, await fromStore(store, name, artifact));
    });
  }
  return {
    stack: workspace.stack,
    packages: new Map(workspace.packages.map((pkg) => [pkg.name, pkg])),
    functions: new Map(
      listingPackages(workspace).map((name) => [name, unlessUnset(() => workspace.functionsOf(name)) ?? []]),
    ),
    tfvars: readTfvars(workspace),
    buckets: store ? await bucketsOf(workspace) : [],
    wanted,
    command: (name) => commandLine(name, workspace),
    applyCommand: applyCommand(workspace),
  };
}

function resolveSources(
  workspace: Workspace,
  store: Store,
  packages: Package[],
  host: Host,
): Promise<Map<string, Built>> {
  return withPipeline({ workspace, store, host, writesNothing: true }, (pipeline) =>
    resolvePackages(packages, pipeline, ({ name }, resolution) =>
      resolution.state === "known"
        ? fromStore(store, name, resolution.artifact)
        : {
            digest: resolution.digest,
            artifact: resolution.artifact,
            files: resolution.state === "built" ? resolution.manifest.entries : undefined,
            layerImports: resolution.state === "built" ? resolution.layerImports : [],
          },
    ),
  );
}

async function fromStore(store: Store, name: string, artifact: Artifact): Promise<Built> {
  const { digest } = artifact;
  const [manifest, contents] =
    artifact.kind === "image"
      ? []
      : await Promise.all([readManifest(store, name, digest), readContents(store, name, digest)]);
  return { digest, artifact, files: manifest?.entries, layerImports: contents?.layerImports ?? [] };
}

/** The store has opened, so the region that it was reached in is the bucket's. */
async function bucketsOf(workspace: Workspace): Promise<Expectations["buckets"]> {
  const store = workspace.storeSettings();
  if (store.kind === "local") return [];
  const { connectToAws } = await import("../../aws/client-config.ts");
  const home = { ...store, region: store.region ?? (await connectToAws(store)).config.region };
  return [home, ...(store.regions ?? [])].map(({ bucket: name, prefix, region }) => ({ name, prefix, region }));
}
