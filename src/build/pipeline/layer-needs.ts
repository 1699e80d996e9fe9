import type { ManifestEntry } from "../../archive/manifest/manifest.ts";
import type { Need } from "../../store/records/fingerprints.ts";
import { readManifest } from "../../store/records/manifests.ts";
import type { WarningCode } from "../../system/codes.ts";
import type { Package } from "../../workspace/workspace.ts";
import type { Pipeline } from "./pipeline.ts";
import type { Resolution } from "./resolution.ts";

interface Resolved {
  digest: string;
  needs: readonly Need[];
  /** Of a layer that may not be in the store yet. */
  entries: readonly ManifestEntry[] | undefined;
}

/**
 * Checks each package against its layers. The result is not recorded, since a layer can change while its functions do
 * not.
 */
export class LayerNeeds {
  readonly #pipeline: Pipeline;
  readonly #resolved = new Map<string, Resolved>();

  constructor(pipeline: Pipeline) {
    this.#pipeline = pipeline;
  }

  add({ name, target }: Package, resolution: Resolution): void {
    const entries = target.layer && resolution.state === "built" ? resolution.manifest.entries : undefined;
    this.#resolved.set(name, { digest: resolution.digest, needs: resolution.needs, entries });
  }

  /** Call once every package has been added. */
  concerns({ name, layers }: Package): boolean {
    const names = layers?.packages ?? [];
    // With --only or --shard a layer may be missing, and may have gained anything since it was last built.
    return names.length > 0
      ? names.every((layer) => this.#resolved.has(layer))
      : Boolean(this.#resolved.get(name)?.needs.length);
  }

  async check(pkg: Package): Promise<void> {
    const { workspace, store } = this.#pipeline;
    const needs = this.#resolved.get(pkg.name)?.needs ?? [];
    const names = pkg.layers?.packages ?? [];
    const layers = workspace.withStack(null).packages.filter(({ name }) => names.includes(name));
    const digests = layers.map(({ name }) => this.#resolved.get(name)?.digest);
    const { cache, warn } = this.#pipeline.contextFor(pkg.name);
    const label = `layer needs 1 ${JSON.stringify([needs, digests, pkg.layers, pkg.allow, [pkg, ...layers].map(({ target }) => target)])}`;
    const warnings = await cache.remember(`layer-needs/${pkg.name}`, label, async () => {
      const built = layers.map(async (layer) => {
        const { digest, entries } = this.#resolved.get(layer.name) as Resolved;
        return { pkg: layer, entries: entries ?? (await readManifest(store, layer.name, digest))?.entries };
      });
      const [{ holdAgainstLayers }, all] = await Promise.all([import("../../starts/layers.ts"), Promise.all(built)]);
      return holdAgainstLayers(pkg, needs, all);
    });
    for (const { code, message } of warnings) warn(code as WarningCode, message);
  }
}
