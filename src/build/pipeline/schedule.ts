import { builderOf, orderingIn } from "../../builders/registry.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { report } from "../../system/progress.ts";
import type { Package, SourcePackage } from "../../workspace/workspace.ts";
import { BuildError } from "./failures.ts";
import { LayerNeeds } from "./layer-needs.ts";
import type { Pipeline } from "./pipeline.ts";
import type { Resolution } from "./resolution.ts";
import { withRetryOnEdit } from "./retry.ts";
import { Stopped, Throttle, type Ticket } from "./throttle.ts";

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
    const { steps, store } = this.#pipeline;
    const read: Work = async (pkg) => {
      const withTicket = (ticket: Ticket): Promise<void> => work(pkg, () => this.#resolve(pkg, ticket));
      if (wanted.has(pkg)) await this.#throttle.withTicket(withTicket, atOnceOf(pkg));
      if (!producers.has(pkg)) return;
      const update = (): Promise<void> => steps.updateOutput(pkg as SourcePackage, this.#pipeline, wanted.has(pkg));
      await withRetryOnEdit(pkg, this.#pipeline, update);
    };
    for (const group of groups) {
      const lanes = [...new Set(group.map(atOnceOf))].map((atOnce) => {
        const packages = group.filter((pkg) => atOnceOf(pkg) === atOnce);
        return this.#each(packages, Math.max(atOnce ?? 0, store.concurrency), read);
      });
      await Promise.all(lanes);
    }
    await this.store(
      this.#packages.filter((pkg) => this.#needs.concerns(pkg)),
      (pkg) => withRetryOnEdit(pkg, this.#pipeline, () => this.#needs.check(pkg)),
    );
  }

  async #resolve(pkg: Package, ticket: Ticket): Promise<Resolution> {
    const resolution = await this.#pipeline.steps.resolve(pkg, this.#pipeline, ticket);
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
    const ordering = orderingIn(workspace);
    if (ordering === undefined) return { groups: [this.#packages], producers: new Set() };
    const { inBuildOrder, producersOf } = await ordering();
    const groups = inBuildOrder(this.#packages, workspace);
    return { groups, producers: new Set(groups.flat().flatMap((pkg) => producersOf(pkg, workspace))) };
  }

  /** One at a time, since they share the workspace. */
  async #runBeforeLines(packages: readonly Package[]): Promise<void> {
    const runs = new Map<string | undefined, Promise<void>>();
    for (const pkg of packages.filter(({ before }) => before !== undefined)) {
      if (!runs.has(pkg.before) && this.#errors.size > 0) continue;
      const run = runs.get(pkg.before) ?? this.#pipeline.steps.runBefore(pkg, this.#pipeline);
      runs.set(pkg.before, run);
      await withRetryOnEdit(pkg, this.#pipeline, () => run).catch((error) => this.#errors.set(pkg.name, error));
    }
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

function atOnceOf(pkg: Package): number | undefined {
  return builderOf(pkg)?.atOnce;
}
