import type { PackageFile } from "../../archive/package-file.ts";
import type { BuildContext } from "../../builders/builder.ts";
import type { OpenStack } from "../../builders/image/copy.ts";
import type { InputsSeen } from "../../builders/last-build/saved-inputs.ts";
import type { BuildPlan } from "../../builders/prepare.ts";
import type { ImageArtifact, StoredArtifact } from "../../store/artifact.ts";
import { Copier } from "../../store/copy.ts";
import { openStore } from "../../store/open.ts";
import type { Store } from "../../store/store.ts";
import { throwIfAborted } from "../../system/abort.ts";
import type { WarningCode } from "../../system/codes.ts";
import type { NewScratchFolder } from "../../system/files/scratch.ts";
import { remember } from "../../system/memo.ts";
import type { ImagePackage, Workspace } from "../../workspace/workspace.ts";
import { lookUpFingerprint } from "../pipeline/fingerprint.ts";
import type { Job } from "../pipeline/job.ts";
import type { Pipeline, SharedWork } from "../pipeline/pipeline.ts";
import { type FoundRecord, PackageRecords } from "../pipeline/records.ts";
import { known, type Resolution } from "../pipeline/resolution.ts";
import type { Steps } from "../pipeline/steps.ts";

interface Shared {
  resolution: Resolution;
  /** The store that `resolution` speaks of. */
  store: Store;
  /** Each stack gets them, so that `--strict` stops them all. */
  warnings: [WarningCode, string][];
  lastAskedBy: Pipeline;
}

/** Builds each package for the first stack that has it, and gives the later ones the same bytes. */
export class SharedBuilds implements SharedWork {
  readonly scratchFolder: NewScratchFolder;
  readonly inputs: InputsSeen = new Map();
  readonly #stacks: readonly Workspace[];
  readonly #beforeRuns = new Map<string | undefined, Promise<void>>();
  /** The commands whose output is on the disk already. */
  readonly #freshOutputs = new Set<string>();
  readonly #zips = new Map<string, Shared>();
  readonly #images = new Map<string, { image: ImageArtifact; source: OpenStack }>();
  readonly #failures = new Map<string, { error: unknown; workspace: Workspace }>();
  readonly #stores = new Map<Workspace, Promise<Store>>();
  readonly #copiers = new Map<string, Copier>();

  constructor(stacks: readonly Workspace[], scratchFolder: NewScratchFolder) {
    this.#stacks = stacks;
    this.scratchFolder = scratchFolder;
  }

  wrap(own: Steps): Steps {
    return {
      runBefore: (pkg, pipeline) => remember(this.#beforeRuns, pkg.before, () => own.runBefore(pkg, pipeline)),
      resolve: async (pkg, pipeline, ticket) =>
        pkg.kind === "image"
          ? ((await this.#copyImage(pkg, pipeline)) ?? own.resolve(pkg, pipeline, ticket))
          : this.#resolveOnce(pkg.name, pipeline, (noting) => own.resolve(pkg, noting, ticket)),
      findRecord: async (job, plan) => (await own.findRecord(job, plan)) ?? this.#findElsewhere(job, plan),
      runBuilder: (job, plan) => this.#unlessFailed(job, () => own.runBuilder(job, plan)),
      publish: async (pkg, resolution, pipeline) => {
        const published = await own.publish(pkg, resolution, pipeline);
        this.#noteStored(pkg.name, published.artifact, pipeline);
        return published;
      },
      updateOutput: async (pkg, pipeline, wasResolved) => {
        await own.updateOutput(pkg, pipeline, wasResolved || this.#freshOutputs.has(pkg.name));
        this.#freshOutputs.add(pkg.name);
      },
    };
  }

  async #resolveOnce(
    name: string,
    pipeline: Pipeline,
    resolve: (pipeline: Pipeline) => Promise<Resolution>,
  ): Promise<Resolution> {
    const earlier = this.#zips.get(name);
    // A stack asks twice only after a file has changed under it.
    if (earlier && earlier.lastAskedBy !== pipeline) {
      earlier.lastAskedBy = pipeline;
      for (const warning of earlier.warnings) pipeline.contextFor(name).warn(...warning);
      return this.#bringHere(name, earlier, pipeline);
    }
    const warnings: Shared["warnings"] = [];
    const resolution = await resolve(notingWarnings(pipeline, warnings));
    // What stands in for a missing archive belongs to one store.
    if (resolution.state === "pending") return resolution;
    const elsewhere = resolution.state === "known" ? resolution.elsewhere : undefined;
    const shared = { resolution, store: elsewhere ?? pipeline.store, warnings, lastAskedBy: pipeline };
    this.#zips.set(name, shared);
    return elsewhere ? this.#bringHere(name, shared, pipeline) : resolution;
  }

  /** So a new stack at the front of the list does not give the others a new build of the same code. */
  async #findElsewhere(job: Job, plan: BuildPlan): Promise<FoundRecord | undefined> {
    if (plan.inputs.values === undefined || plan.inputs.gaps.length > 0) return undefined;
    const later = this.#stacks.slice(this.#stacks.findIndex(({ stack }) => stack === job.pipeline.workspace.stack) + 1);
    const mayServe = ({ allowsDev }: Workspace): boolean => !allowsDev || job.pipeline.workspace.allowsDev;
    for (const workspace of later.filter(mayServe).filter(({ packages }) => packages.includes(job.pkg))) {
      try {
        const found = await new PackageRecords(job, plan, await this.#storeOf(workspace)).find();
        if (found) return found;
      } catch {
        // That stack reports it in its own turn.
        throwIfAborted();
      }
    }
    return undefined;
  }

  /** A builder that has failed for an earlier stack does not run again. */
  async #unlessFailed(
    { pkg, pipeline: { workspace } }: Job,
    run: () => Promise<PackageFile[]>,
  ): Promise<PackageFile[]> {
    const failure = this.#failures.get(pkg.name);
    if (failure && failure.workspace !== workspace) throw failure.error;
    this.#failures.delete(pkg.name);
    const files = await run().catch((error) => {
      this.#failures.set(pkg.name, { error, workspace });
      throw error;
    });
    this.#freshOutputs.add(pkg.name);
    return files;
  }

  /** The image that an earlier stack has built, in this stack's repository. */
  async #copyImage({ name, recipe }: ImagePackage, pipeline: Pipeline): Promise<Resolution | undefined> {
    const first = recipe && this.#images.get(name);
    if (first === undefined) return undefined;
    const { promoteImage } = await import("../../builders/image/copy.ts");
    return known(await promoteImage(name, first.image, first.source, pipeline));
  }

  /** From here on the artifact is copied, and its list of files need not stay in memory. */
  #noteStored(name: string, artifact: StoredArtifact | ImageArtifact, { workspace, store }: Pipeline): void {
    if (artifact.kind === "image" && !this.#images.has(name))
      this.#images.set(name, { image: artifact, source: { workspace, store } });
    const shared = this.#zips.get(name);
    if (shared?.resolution.state !== "built") return;
    shared.resolution = known(artifact, { needs: shared.resolution.needs });
    shared.store = store;
  }

  async #bringHere(name: string, { resolution, store: from }: Shared, pipeline: Pipeline): Promise<Resolution> {
    const { store, contextFor, workspace } = pipeline;
    // A stack that has its own build of these inputs keeps it. Otherwise its plan would change with no change of code.
    const fingerprint = resolution.state === "known" ? resolution.fingerprint : undefined;
    const kept = fingerprint === undefined ? undefined : await lookUpFingerprint(store, name, fingerprint);
    if (kept?.artifact) return known(kept.artifact, { needs: kept.needs });
    const own = await store.findArtifact(name, resolution.digest);
    if (resolution.state === "built") {
      const { pending } = resolution;
      const recorded = pending && (await lookUpFingerprint(store, name, pending.fingerprint));
      const isRecorded = recorded?.artifact?.digest === resolution.digest;
      return {
        ...resolution,
        artifact: own,
        pending: pending && { ...pending, replacing: isRecorded ? undefined : recorded?.tag, storedLists: undefined },
      };
    }
    if (resolution.state !== "known") return resolution;
    const artifact = resolution.artifact as StoredArtifact;
    // The first upload of these files wins, even if it was compressed differently.
    const needsNoCopy = own && (!store.mayWrite || from.location === store.location || own.hash !== artifact.hash);
    if (needsNoCopy) return { ...resolution, artifact: own, elsewhere: undefined };
    if (!store.mayWrite) return { ...resolution, elsewhere: from };

    const route = `${from.location} ${workspace.stack}`;
    const copier = remember(this.#copiers, route, () => new Copier(from, store));
    const { status } = contextFor(name);
    if (!own) status(`copying from ${from.location}`);
    return {
      ...resolution,
      artifact: await copier.copy({ name, artifact, known: undefined, status }),
      elsewhere: undefined,
    };
  }

  #storeOf(workspace: Workspace): Promise<Store> {
    return remember(this.#stores, workspace, () => openStore(workspace.storeSettings(), { notify: () => {} }));
  }
}

function notingWarnings(pipeline: Pipeline, warnings: Shared["warnings"]): Pipeline {
  const contextFor = (name: string): BuildContext => {
    const context = pipeline.contextFor(name);
    const warn: BuildContext["warn"] = (code, message) => {
      warnings.push([code, message]);
      context.warn(code, message);
    };
    return { ...context, warn, warnOfCheckout: warn };
  };
  return { ...pipeline, contextFor };
}
