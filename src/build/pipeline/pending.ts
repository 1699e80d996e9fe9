import { type Artifact, type ImageArtifact, imageArtifact } from "../../store/artifact.ts";
import type { Need } from "../../store/records/fingerprints.ts";
import { PLANNING_ONLY, type Store } from "../../store/store.ts";
import { codeOf } from "../../system/errors.ts";
import { exists } from "../../system/files/lookup.ts";
import { sha256 } from "../../system/hash.ts";
import type { Package } from "../../workspace/workspace.ts";

/** A package whose content cannot be known yet. */
export interface Pending {
  state: "pending";
  /** Not that of any artifact. */
  digest: string;
  artifact: undefined;
  needs: readonly Need[];
  /** For its row in a preview. */
  reason: string;
  /** It plans, and cannot be applied. */
  placeholder: Artifact;
  publish(): Promise<ImageArtifact>;
}

export function planningOnlyImage(repository: string, digest: string): ImageArtifact {
  return imageArtifact(`${repository}:${PLANNING_ONLY}@sha256:${digest}`);
}

/** Rethrows `error`, unless it says that an archive or image which a later CI step makes is not there yet. */
export function pendingIfNotThereYet(pkg: Package, store: Store, error: unknown): Pending {
  const digest = sha256(`pending ${pkg.name}`);
  const base = {
    state: "pending",
    digest,
    artifact: undefined,
    needs: [],
    publish: () => Promise.reject(error),
  } as const;
  if (pkg.kind === "image" && codeOf(error) === "image-missing") {
    const placeholder = planningOnlyImage(pkg.image().replace(/[:@].*/, ""), digest);
    return { ...base, reason: "image not pushed yet", placeholder };
  }
  if (pkg.kind === "archive" && codeOf(error) === "archive-missing" && !exists(pkg.archive)) {
    const placeholder = store.placeholder(pkg.name, digest, sha256(digest, "base64"));
    return { ...base, reason: "archive not built yet", placeholder };
  }
  throw error;
}
