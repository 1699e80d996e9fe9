import type { FunctionSettings } from "../../aws/lambda/live-code.ts";
import { build } from "../../build/build.ts";
import { BuildError } from "../../build/pipeline/failures.ts";
import type { InputsSeen } from "../../builders/last-build/saved-inputs.ts";
import { connectToLambda } from "../../releases/running/observe.ts";
import type { Artifact, Artifacts } from "../../store/artifact.ts";
import { openStore } from "../../store/open.ts";
import { throwIfAborted } from "../../system/abort.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { currentContext, withContext } from "../../system/context.ts";
import { ShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files/paths.ts";
import type { Host } from "../../system/progress.ts";
import { selectPackages } from "../../workspace/packages.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";
import type { DevRequest } from "./dev.ts";
import { WorkspaceInputs } from "./inputs.ts";
import type { DevFunction } from "./reports.ts";
import { requireDevStack } from "./safety.ts";
import { Targets } from "./targets.ts";
import type { Change } from "./watcher.ts";

/** One pass from edits to live code. */
export interface Round {
  startedMs: number;
  /** Whether it only tried again: no input that is known had changed. */
  isRetry: boolean;
  /** Whether the user's own commands may have run, and so written files. */
  ranCommands: boolean;
  /** The ARNs of the functions that got new code. */
  updated: string[];
  failures: ShipError[];
}

const CONCURRENT_PACKAGES = 8;

/** What `dev` knows between edits: the functions, what each package reads, and which packages are not live yet. */
export class Session {
  readonly inputs = new WorkspaceInputs();
  readonly #load: (host: Host) => Workspace;
  readonly #request: DevRequest;
  readonly #host: Host;
  /** By package: the files that changed since its code was last live. */
  readonly #pending = new Map<string, Set<string>>();
  /** The changes that came while the config could not be used, by location. */
  readonly #unhandled = new Map<string, Change>();
  #targets: Targets | undefined;

  constructor(load: (host: Host) => Workspace, request: DevRequest, host: Host) {
    this.#load = load;
    this.#request = request;
    this.#host = host;
  }

  functions(): DevFunction[] {
    return this.#targets?.reports() ?? [];
  }

  watchedFunctions(): FunctionSettings[] {
    return this.#targets?.settings() ?? [];
  }

  /** Without `changes`, it takes every package. It throws only when the call is aborted. */
  async run(changes: readonly Change[] | undefined, host: Host): Promise<Round> {
    const startedMs = Date.now();
    const round: Round = { startedMs, isRetry: true, ranCommands: false, updated: [], failures: [] };
    try {
      await withContext({ ...currentContext(), startedMs }, () => this.#update(changes, round, host));
    } catch (error) {
      round.failures.push(ShipError.from(error));
    }
    throwIfAborted();
    this.inputs.watchesAll = this.#pending.size > 0 || this.#unhandled.size > 0;
    return round;
  }

  async #update(changes: readonly Change[] | undefined, round: Round, host: Host): Promise<void> {
    for (const change of changes ?? []) this.#unhandled.set(change.location, change);
    round.isRetry = changes?.every((change) => !this.inputs.isKnownInput(change)) ?? false;
    const workspace = this.#load(host);
    requireDevStack(workspace);
    const selected = selectPackages(workspace, this.#request.only);
    this.#addPending(workspace, selected, changes === undefined);
    if (this.#pending.size === 0) return;
    if (!this.#targets?.isFor(workspace)) this.#targets = await Targets.read(workspace, this.#host);
    const targets = this.#targets;

    round.ranCommands = workspace.withStack(null).packages.some(runsCommand);
    const { artifacts, built } = await this.#buildWhatCan(workspace, round, host);
    if (built.length === 0) return;
    const lambda = connectToLambda(workspace, this.#request);
    const store = await openStore(workspace.storeSettings(), host);
    await targets.admit(workspace, built, { artifacts, store, lambda });

    const savedMs = Math.min(round.startedMs, ...(changes ?? []).slice(0, 1).map(({ timeMs }) => timeMs));
    const packages = selected.filter(({ name }) => built.includes(name));
    await mapConcurrently(packages, CONCURRENT_PACKAGES, async (pkg) => {
      try {
        const { digest } = artifacts.get(pkg.name) as Artifact;
        const functions = await targets.update(pkg, artifacts.get(pkg.name) as Artifact, { store, lambda });
        const files = [...(this.#pending.get(pkg.name) ?? [])].map(displayPath);
        this.#pending.delete(pkg.name);
        round.updated.push(...functions.flatMap(({ status, arn }) => (status === "updated" ? arn : [])));
        const durationMs = Date.now() - savedMs;
        if (functions.length > 0) this.#request.onUpdate?.({ package: pkg.name, digest, files, functions, durationMs });
      } catch (error) {
        round.failures.push(ShipError.from(error));
      }
    });
  }

  #addPending(workspace: Workspace, selected: readonly Package[], takesAll: boolean): void {
    this.inputs.setWorkspace(workspace);
    const names = selected.map(({ name }) => name);
    for (const name of this.#pending.keys()) if (!names.includes(name)) this.#pending.delete(name);
    if (takesAll) for (const name of names) this.#pending.set(name, new Set());
    for (const change of this.#unhandled.values()) {
      for (const name of this.inputs.affectedBy(change, names)) {
        const files = this.#pending.get(name) ?? new Set<string>();
        if (this.inputs.wasTemporary(change.location, name)) files.delete(change.location);
        else files.add(change.location);
        this.#pending.set(name, files);
      }
    }
    this.#unhandled.clear();
  }

  /** A package that fails does not hold back the others. It stays pending. */
  async #buildWhatCan(
    workspace: Workspace,
    round: Round,
    host: Host,
  ): Promise<{ artifacts: Artifacts; built: string[] }> {
    for (let only = [...this.#pending.keys()]; only.length > 0; ) {
      const inputs: InputsSeen = new Map();
      try {
        const { packages } = await build(workspace, { only }, host, { inputs });
        const artifacts = new Map(packages.flatMap(({ name, artifact }) => (artifact ? [[name, artifact]] : [])));
        return { artifacts, built: only };
      } catch (error) {
        if (!(error instanceof BuildError)) throw error;
        const failed = error.failures.flatMap(({ packages }) => packages);
        const rest = only.filter((name) => !failed.includes(name));
        // A package that has no entry in tfvars yet is built with any other, and so fails again.
        const isRepeat = rest.length === only.length;
        if (!isRepeat || round.failures.length === 0) round.failures.push(error);
        only = isRepeat || this.#request.once ? [] : rest;
      } finally {
        this.inputs.follow(inputs);
      }
    }
    return { artifacts: new Map(), built: [] };
  }
}

function runsCommand(pkg: Package): boolean {
  return pkg.before !== undefined || (pkg.kind === "source" && pkg.build.use === "command");
}
