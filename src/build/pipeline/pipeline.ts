import { type LastBuild, readLastBuild } from "../../builders/last-build/last-build.ts";
import type { InputsSeen } from "../../builders/last-build/saved-inputs.ts";
import type { KnownVersion, Store } from "../../store/store.ts";
import type { NewScratchFolder } from "../../system/files/scratch.ts";
import { runBefore } from "./before.ts";
import { storePin } from "./pins.ts";
import { findRecord, resolve, runBuilder, updateOutput } from "./resolve.ts";
import type { Steps } from "./steps.ts";
import { layoutOf, type Workbench, type WorkbenchOptions, withWorkbench } from "./workbench.ts";

/** What the pipelines of several stacks, which run one after another, have in common. */
export interface SharedWork {
  /** Gives steps that do each thing once for all stacks. */
  wrap(steps: Steps): Steps;
  scratchFolder: NewScratchFolder;
  inputs: InputsSeen;
}

export interface PipelineOptions extends Omit<WorkbenchOptions, "scratchFolder"> {
  store: Store;
  shared?: SharedWork | undefined;
  /** Is filled as the work goes on, so that it has the reads of a package that failed too. */
  inputs?: InputsSeen | undefined;
  /** Go on with a package that is over its `maxSize` or Lambda's limit. */
  acceptsAnySize?: boolean | undefined;
  /** Go on without an archive or image that is not there yet. */
  acceptsMissing?: boolean | undefined;
  /** By package: an object version that is on record, which saves a request if it is still the one to use. */
  knownVersions?: ReadonlyMap<string, KnownVersion> | undefined;
}

/** What the packages of one command share. */
export interface Pipeline
  extends Workbench,
    Pick<PipelineOptions, "store" | "acceptsAnySize" | "acceptsMissing" | "knownVersions"> {
  steps: Steps;
  lastBuild: LastBuild | undefined;
  inputs: InputsSeen;
}

const OWN_STEPS: Steps = {
  runBefore,
  resolve,
  findRecord,
  runBuilder,
  updateOutput,
  publish: async (...args) => {
    const published = await (await import("./publish-one.ts")).publish(...args);
    await storePin(...args);
    return published;
  },
};

export async function withPipeline<T>(options: PipelineOptions, work: (pipeline: Pipeline) => Promise<T>): Promise<T> {
  const { workspace, store, shared, acceptsAnySize, acceptsMissing, knownVersions } = options;
  const rest = {
    store,
    acceptsAnySize,
    acceptsMissing,
    knownVersions,
    steps: shared?.wrap(OWN_STEPS) ?? OWN_STEPS,
    lastBuild: readLastBuild(workspace),
    inputs: shared?.inputs ?? options.inputs ?? new Map(),
  };
  const result = await withWorkbench(
    { ...options, scratchFolder: shared?.scratchFolder },
    layoutOf(workspace),
    (bench) => work({ ...bench, ...rest }),
  );
  workspace.stopIfWarned();
  return result;
}
