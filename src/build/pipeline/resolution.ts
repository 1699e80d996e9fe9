import type { InspectedFile } from "../../archive/manifest/inspector.ts";
import type { Manifest } from "../../archive/manifest/manifest.ts";
import type { ImageArtifact, StoredArtifact } from "../../store/artifact.ts";
import type { ContainedPackage, LayerImport } from "../../store/records/contents.ts";
import type { Need } from "../../store/records/fingerprints.ts";
import type { Store } from "../../store/store.ts";
import type { PendingRecord } from "./fingerprint.ts";
import type { Pending } from "./pending.ts";

/** What a package's sources come to, and whether the store has it. */
export type Resolution =
  | Pending
  /** An image, or a stored zip that was known by its inputs: no manifest was made. */
  | {
      state: "known";
      digest: string;
      artifact: StoredArtifact | ImageArtifact;
      needs: readonly Need[];
      /** Another stack's store, if only that one has the zip. A command that writes never sees this. */
      elsewhere?: Store | undefined;
      /** If that is how it was known. */
      fingerprint?: string | undefined;
    }
  | {
      state: "built";
      digest: string;
      artifact: StoredArtifact | undefined;
      manifest: Manifest<InspectedFile>;
      dependencies(): Promise<ContainedPackage[]>;
      needs: readonly Need[];
      layerImports: LayerImport[];
      pending: PendingRecord | undefined;
    };

/** The artifact, if this stack's store has it. */
export function storedHere(resolution: Resolution): Resolution["artifact"] {
  return resolution.state === "known" && resolution.elsewhere ? undefined : resolution.artifact;
}

export type Known = Extract<Resolution, { state: "known" }>;
export type Made = Extract<Resolution, { state: "built" }>;

export function known(artifact: Known["artifact"], more: Partial<Known> = {}): Known {
  return { state: "known", digest: artifact.digest, artifact, needs: [], ...more };
}
