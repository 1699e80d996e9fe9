import { isDeepStrictEqual } from "node:util";
import { ReadLog } from "../../archive/reads/log.ts";
import type { BuildContext } from "../../builders/builder.ts";
import type { BuildPlan } from "../../builders/prepare.ts";
import type { Trace, Traced } from "../../builders/trace.ts";
import type { StoredArtifact } from "../../store/artifact.ts";
import { type ReadList, readReadLists, type StoredLists } from "../../store/records/reads.ts";
import type { Store } from "../../store/store.ts";
import { remember } from "../../system/memo.ts";
import type { ZipPackage } from "../../workspace/workspace.ts";
import { fingerprintOf, type Lookup, lookUpFingerprint } from "./fingerprint.ts";
import type { Job } from "./job.ts";

const LABEL = "reads 1";

export interface FoundRecord extends Lookup {
  artifact: StoredArtifact;
  store: Store;
  /** The trace by which it was found. */
  traced: Traced | undefined;
}

type Subject = { pkg: ZipPackage; context: BuildContext };

const ofOwnStore = new WeakMap<Job, PackageRecords>();

/** Finds what a store knows of one package's inputs. Each fingerprint is asked for once. */
export class PackageRecords {
  /** If `find` had to ask for them. */
  storedLists: StoredLists | undefined;
  readonly #subject: Subject;
  readonly #plan: BuildPlan;
  readonly #store: Store;
  readonly #lookups = new Map<string, Promise<Lookup>>();
  #last: ReadList | undefined;

  constructor(subject: Subject, plan: BuildPlan, store: Store) {
    this.#subject = subject;
    this.#plan = plan;
    this.#store = store;
  }

  static of(job: Job, plan: BuildPlan): PackageRecords {
    return remember(ofOwnStore, job, () => new PackageRecords(job, plan, job.pipeline.store));
  }

  /** The record of an earlier build of the same inputs, if its zip exists. */
  async find(): Promise<FoundRecord | undefined> {
    const { inputs, trace } = this.#plan;
    if (inputs.values === undefined || inputs.gaps.length > 0) return undefined;
    if (trace === undefined) return this.#findBy(undefined);
    const tryList = async (list: ReadList): Promise<FoundRecord | undefined> => {
      const traced = await retrace(trace, list);
      return traced.digest === undefined ? undefined : this.#findBy(traced);
    };
    // This checkout's last list nearly always fits, and saves asking for the store's.
    this.#last = lastListOf(this.#subject);
    const byLast = this.#last && (await tryList(this.#last));
    if (byLast) return byLast;
    this.storedLists = await readReadLists(this.#store, this.#subject.pkg.name);
    const others = this.storedLists.lists.filter((list) => !isDeepStrictEqual(list, this.#last));
    const found = (await Promise.all(others.map(tryList))).find(Boolean);
    if (found?.traced) this.remember(found.traced.list);
    return found;
  }

  lookUp(fingerprint: string): Promise<Lookup> {
    return remember(this.#lookups, fingerprint, () =>
      lookUpFingerprint(this.#store, this.#subject.pkg.name, fingerprint),
    );
  }

  remember(list: ReadList): void {
    const { pkg, context } = this.#subject;
    if (!isDeepStrictEqual(list, this.#last)) context.cache.write(`reads/${pkg.name}`, LABEL, list);
  }

  async #findBy(traced: Traced | undefined): Promise<FoundRecord | undefined> {
    const lookup = await this.lookUp(fingerprintOf(this.#subject.pkg, this.#plan.inputs.values, traced?.digest));
    return lookup.artifact && { ...lookup, artifact: lookup.artifact, store: this.#store, traced };
  }
}

/** What the package's tool looked at when it last ran in this checkout. */
export function lastListOf({ pkg, context }: Subject): ReadList | undefined {
  return context.cache.read<ReadList>(`reads/${pkg.name}`, LABEL)?.value;
}

/** What `list` finds now. */
export async function retrace(trace: Trace, list: ReadList): Promise<Traced> {
  const reads = new ReadLog();
  return { list, reads, gaps: [], digest: await reads.during(() => trace.check(list)) };
}
