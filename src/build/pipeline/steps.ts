import type { PackageFile } from "../../archive/package-file.ts";
import type { BuildPlan } from "../../builders/prepare.ts";
import type { Package, SourcePackage } from "../../workspace/workspace.ts";
import type { Job } from "./job.ts";
import type { Pipeline } from "./pipeline.ts";
import type { Published } from "./publish-one.ts";
import type { FoundRecord } from "./records.ts";
import type { Resolution } from "./resolution.ts";
import type { Ticket } from "./throttle.ts";

/** What is done to a package. Each is called through `pipeline.steps`, so that a wrapper can take its place. */
export interface Steps {
  runBefore(pkg: Package, pipeline: Pipeline): Promise<void>;
  /** Finds what the sources come to. Writes no zip. */
  resolve(pkg: Package, pipeline: Pipeline, ticket: Ticket): Promise<Resolution>;
  /** Within `resolve`: an earlier build of the same inputs, whose zip exists. */
  findRecord(job: Job, plan: BuildPlan): Promise<FoundRecord | undefined>;
  /** Within `resolve`. */
  runBuilder(job: Job, plan: BuildPlan): Promise<PackageFile[]>;
  /** Gets the artifact into the store. */
  publish(pkg: Package, resolution: Resolution, pipeline: Pipeline): Promise<Published>;
  /** For a package whose output another one takes. `wasResolved` is whether this command has resolved it. */
  updateOutput(pkg: SourcePackage, pipeline: Pipeline, wasResolved: boolean): Promise<void>;
}
