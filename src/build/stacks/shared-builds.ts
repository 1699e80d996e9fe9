import type { PackageFile } from "../../archive/package-file.ts";
import type { BuildContext, PreparedBuild } from "../../builders/builder.ts";
import type { OpenStack } from "../../builders/image/copy.ts";
import type { ImageArtifact, StoredArtifact } from "../../store/artifact.ts";
import { Copier } from "../../store/copy.ts";
import { openStore } from "../../store/open.ts";
import type { Store } from "../../store/store.ts";
import { throwIfAborted } from "../../system/abort.ts";
import type { WarningCode } from "../../system/codes.ts";
import type { NewScratchFolder } from "../../system/files/scratch.ts";
import type { Workspace, ZipPackage } from "../../workspace/workspace.ts";
import { lookUpFingerprint } from "../pipeline/fingerprint.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import { PackageRecords } from "../pipeline/records.ts";
import type { Resolution } from "../pipeline/resolve.ts";
import type { FoundElsewhere, SharedWork } from "../pipeline/shared-work.ts";

interface Made {
  resolution: Resolution;
  /** The store that `resolution` speaks of. */
  store: Store;
  /** Each stack gets them, so that `--strict` stops them all. */
  warnings: [WarningCode, string][];
  lastAskedBy: Pipeline;
}

/** Builds each package for the first stack that has it, and gives the later ones the same bytes. */
export class SharedBuilds implements SharedWork {
  readonly beforeRuns = new Map<string | undefined, Promise<void>>();
  readonly freshOutputs = new Set<string>();
  readonly scratchFolder: NewScratchFolder;
  readonly #stacks: readonly Workspace[];
  readonly #made = new Map<string, Made>();
  readonly #images = new Map<string, { image: ImageArtifact; source: OpenStack }>();
  readonly #failures = new Map<string, { error: unknown; pipeline: Pipeline }>();
  readonly #stores = new Map<Workspace, Promise<Store>>();
  readonly #copiers = new Map<string, Copier>();

  constructor(stacks: readonly Workspace[], scratchFolder: NewScratchFolder) {
    this.#stacks = stacks;
    this.scratchFolder = scratchFolder;
  }

  async resolve(
    pkg: ZipPackage,
    pipeline: Pipeline,
    resolve: (pipeline: Pipeline) => Promise<Resolution>,
  ): Promise<Resolution> {
    const earlier = this.#made.get(pkg.name);
    // A stack asks twice only after a file has changed under it.
    if (earlier && earlier.lastAskedBy !== pipeline) {
      earlier.lastAskedBy = pipeline;
      for (const warning of earlier.warnings) pipeline.contextFor(pkg.name).warn(...warning);
      return this.#bringHere(pkg.name, earlier, pipeline);
    }
    const warnings: Made["warnings"] = [];
    const resolution = await resolve(notingWarnings(pipeline, warnings));
    const elsewhere = resolution.state === "known" ? resolution.elsewhere : undefined;
    const made = { resolution, store: elsewhere ?? pipeline.store, warnings, lastAskedBy: pipeline };
    this.#made.set(pkg.name, made);
    return elsewhere ? this.#bringHere(pkg.name, made, pipeline) : resolution;
  }

  /** So a new stack at the front of the list does not give the others a new build of the same code. */
  async findElsewhere(
    pkg: ZipPackage,
    plan: PreparedBuild,
    context: BuildContext,
  ): Promise<FoundElsewhere | undefined> {
    if (plan.inputs === undefined) return undefined;
    const later = this.#stacks.slice(this.#stacks.findIndex(({ stack }) => stack === context.workspace.stack) + 1);
    for (const workspace of later.filter(({ packages }) => packages.includes(pkg))) {
      try {
        const store = await this.#storeOf(workspace);
        const records = new PackageRecords(pkg, plan, store, context);
        const found = await records.findBuilt();
        if (found) return { ...found, store, traced: records.traced };
      } catch {
        // That stack reports it in its own turn.
        throwIfAborted();
      }
    }
    return undefined;
  }

  async runBuilder({ name }: ZipPackage, plan: PreparedBuild, pipeline: Pipeline): Promise<PackageFile[]> {
    const failure = this.#failures.get(name);
    if (failure && failure.pipeline.workspace !== pipeline.workspace) throw failure.error;
    this.#failures.delete(name);
    const files = await plan.run().catch((error) => {
      this.#failures.set(name, { error, pipeline });
      throw error;
    });
    this.freshOutputs.add(name);
    return files;
  }

  async copyImage(name: string, pipeline: Pipeline): Promise<ImageArtifact | undefined> {
    const first = this.#images.get(name);
    return (
      first && (await import("../../builders/image/copy.ts")).promoteImage(name, first.image, first.source, pipeline)
    );
  }

  /** From here on the artifact is copied, and its list of files need not stay in memory. */
  hasStored(name: string, artifact: StoredArtifact | ImageArtifact, { workspace, store }: Pipeline): void {
    if (artifact.kind === "image" && !this.#images.has(name))
      this.#images.set(name, { image: artifact, source: { workspace, store } });
    const made = this.#made.get(name);
    if (made?.resolution.state !== "built") return;
    made.resolution = { state: "known", digest: artifact.digest, artifact, needs: made.resolution.needs };
    made.store = store;
  }

  async #bringHere(name: string, { resolution, store: from }: Made, pipeline: Pipeline): Promise<Resolution> {
    const { store, contextFor, workspace } = pipeline;
    // A stack that has its own build of these inputs keeps it. Otherwise its plan would change with no change of code.
    const fingerprint = resolution.state === "known" ? resolution.fingerprint : undefined;
    const kept = fingerprint === undefined ? undefined : await lookUpFingerprint(store, name, fingerprint);
    if (kept?.artifact)
      return { state: "known", digest: kept.artifact.digest, artifact: kept.artifact, needs: kept.needs };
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
    const copier = this.#copiers.get(route) ?? new Copier(from, store);
    this.#copiers.set(route, copier);
    const { status } = contextFor(name);
    if (!own) status(`copying from ${from.location}`);
    return {
      ...resolution,
      artifact: await copier.copy({ name, artifact, known: undefined, status }),
      elsewhere: undefined,
    };
  }

  #storeOf(workspace: Workspace): Promise<Store> {
    const store = this.#stores.get(workspace) ?? openStore(workspace.storeSettings(), { notify: () => {} });
    this.#stores.set(workspace, store);
    return store;
  }
}

function notingWarnings(pipeline: Pipeline, warnings: Made["warnings"]): Pipeline {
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
