import { mapConcurrently } from "../../system/concurrency.ts";
import { report } from "../../system/progress.ts";
import type { Package, SourcePackage } from "../../workspace/workspace.ts";
import { BuildError } from "./failures.ts";
import { LayerNeeds } from "./layer-needs.ts";
import type { Pipeline } from "./pipeline.ts";
import { type Resolution, resolvePackage } from "./resolve.ts";
import { withRetryOnEdit } from "./retry.ts";
import { Stopped, Throttle, type Ticket } from "./throttle.ts";

// The Node builder makes one esbuild pass of the bundles that are under way at the same time.
const MIN_NODE_PACKAGES_AT_ONCE = 32;

type Work = (pkg: Package) => Promise<void>;

/** Decides when each package of a command is worked on. After a failure none starts, and those under way end first. */
export class Schedule {
  readonly #packages: readonly Package[];
  readonly #pipeline: Pipeline;
  readonly #errors = new Map<string, unknown>();
  readonly #unfinished: Set<string>;
  readonly #needs: LayerNeeds;
  readonly #throttle = new Throttle(() => this.#errors.size > 0);

  constructor(packages: readonly Package[], pipeline: Pipeline) {
    this.#packages = packages;
    this.#pipeline = pipeline;
    this.#needs = new LayerNeeds(pipeline);
    this.#unfinished = new Set(packages.map(({ name }) => name));
  }

  /** Runs `work` on each package, once its `before` has run and the outputs that it takes are up to date. */
  async read(work: (pkg: Package, resolve: () => Promise<Resolution>) => Promise<void>): Promise<void> {
    const { groups, producers } = await this.#order();
    await this.#runBeforeLines(groups.flat());
    const wanted = new Set(this.#packages);
    const { concurrency } = this.#pipeline.store;
    const read: Work = async (pkg) => {
      if (wanted.has(pkg))
        await this.#throttle.withTicket(uses("node", pkg), (ticket) => work(pkg, () => this.#resolve(pkg, ticket)));
      if (producers.has(pkg)) await this.#updateOutput(pkg as SourcePackage, wanted.has(pkg));
    };
    for (const group of groups) {
      const others = group.filter((pkg) => !uses("node", pkg));
      const bundles = group.filter((pkg) => uses("node", pkg));
      await Promise.all([
        this.#each(bundles, Math.max(MIN_NODE_PACKAGES_AT_ONCE, concurrency), read),
        this.#each(others, concurrency, read),
      ]);
    }
    await this.store(
      this.#packages.filter((pkg) => this.#needs.concerns(pkg)),
      (pkg) => withRetryOnEdit(pkg, this.#pipeline, () => this.#needs.check(pkg)),
    );
  }

  async #resolve(pkg: Package, ticket: Ticket): Promise<Resolution> {
    const resolution = await resolvePackage(pkg, this.#pipeline, ticket);
    this.#needs.add(pkg, resolution);
    return resolution;
  }

  /** Runs `work` on each of `packages`, in any order. */
  async store(packages: readonly Package[], work: Work): Promise<void> {
    await this.#each(packages, this.#pipeline.store.concurrency, work);
    this.#stopIfFailed();
  }

  done({ name }: Package, detail: string): void {
    this.#unfinished.delete(name);
    report(this.#pipeline.host, name, "done", detail);
  }

  async #order(): Promise<{ groups: (readonly Package[])[]; producers: Set<Package> }> {
    const { workspace } = this.#pipeline;
    if (!workspace.withStack(null).packages.some((pkg) => uses("command", pkg)))
      return { groups: [this.#packages], producers: new Set() };
    const { inBuildOrder, producersOf } = await import("../../builders/command/order.ts");
    const groups = inBuildOrder(this.#packages, workspace);
    return { groups, producers: new Set(groups.flat().flatMap((pkg) => producersOf(pkg, workspace))) };
  }

  /** One at a time, since they share the workspace. */
  async #runBeforeLines(packages: readonly Package[]): Promise<void> {
    const runs = this.#pipeline.shared?.beforeRuns ?? new Map<string | undefined, Promise<void>>();
    for (const pkg of packages.filter(({ before }) => before !== undefined)) {
      if (!runs.has(pkg.before) && this.#errors.size > 0) continue;
      const run = runs.get(pkg.before) ?? (await import("./before.ts")).runBefore(pkg, this.#pipeline);
      runs.set(pkg.before, run);
      await withRetryOnEdit(pkg, this.#pipeline, () => run).catch((error) => this.#errors.set(pkg.name, error));
    }
  }

  async #updateOutput(pkg: SourcePackage, isWanted: boolean): Promise<void> {
    const { bringOutputUpToDate } = await import("../../builders/command/build.ts");
    const context = this.#pipeline.contextFor(pkg.name);
    const fresh = this.#pipeline.shared?.freshOutputs;
    const wasResolved = isWanted || fresh?.has(pkg.name) === true;
    await withRetryOnEdit(pkg, this.#pipeline, () => bringOutputUpToDate(pkg, context, { wasResolved }));
    fresh?.add(pkg.name);
  }

  async #each(packages: readonly Package[], limit: number, work: Work): Promise<void> {
    await mapConcurrently(packages, limit, async (pkg) => {
      if (this.#errors.size > 0) return;
      await work(pkg).catch((error) => error instanceof Stopped || this.#errors.set(pkg.name, error));
    });
  }

  #stopIfFailed(): void {
    if (this.#errors.size === 0) return;
    const stopped = [...this.#unfinished].filter((name) => !this.#errors.has(name));
    throw new BuildError(this.#errors, stopped);
  }
}

function uses(builder: string, pkg: Package): boolean {
  return pkg.kind === "source" && pkg.build.use === builder;
}
