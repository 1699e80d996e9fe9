import type { BuildContext, PreparedBuild } from "../../builders/builder.ts";
import type { Traced } from "../../builders/trace.ts";
import type { ImageArtifact, StoredArtifact } from "../../store/artifact.ts";
import type { Store } from "../../store/store.ts";
import type { ZipPackage } from "../../workspace/workspace.ts";
import type { Lookup } from "./fingerprint.ts";
import type { Pipeline } from "./pipeline.ts";
import type { Resolution } from "./resolve.ts";

/** A record of the same inputs in another stack's store. */
export type FoundElsewhere = Lookup & { store: Store; traced: Traced | undefined };

/** What the pipelines of several stacks, which run one after another, do only once. */
export interface SharedWork {
  /** By their line. */
  readonly beforeRuns: Map<string | undefined, Promise<void>>;
  /** The commands whose output is on the disk already. */
  readonly freshOutputs: Set<string>;
  /** It lasts until the last stack is done. */
  scratchFolder(): string;
  /** What an earlier stack made of the package; or else what `resolve` makes of it. */
  resolve(
    pkg: ZipPackage,
    pipeline: Pipeline,
    resolve: (pipeline: Pipeline) => Promise<Resolution>,
  ): Promise<Resolution>;
  findElsewhere(pkg: ZipPackage, plan: PreparedBuild, context: BuildContext): Promise<FoundElsewhere | undefined>;
  /** Runs the builder, unless it has failed for an earlier stack. */
  runBuilder(pkg: ZipPackage, plan: PreparedBuild, pipeline: Pipeline): ReturnType<PreparedBuild["run"]>;
  /** The image that an earlier stack has, in this stack's repository. */
  copyImage(name: string, pipeline: Pipeline): Promise<ImageArtifact | undefined>;
  hasStored(name: string, artifact: StoredArtifact | ImageArtifact, pipeline: Pipeline): void;
}
