import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { BuildContext, PreparedBuild } from "../../builders/builder.ts";
import type { Traced } from "../../builders/trace.ts";
import { type ReadList, readReadLists, type StoredLists } from "../../store/records/reads.ts";
import type { Store } from "../../store/store.ts";
import { readChecksummed, writeCache } from "../../system/files/checksummed.ts";
import type { ZipPackage } from "../../workspace/workspace.ts";
import { fingerprintOf, type Lookup, lookUpFingerprint } from "./fingerprint.ts";

const LABEL = "reads 1";

/** Finds what the store knows of one package's inputs. Each fingerprint is asked for once. */
export class PackageRecords {
  /** The trace by which `findBuilt` found a record. */
  traced: Traced | undefined;
  /** If `findBuilt` had to ask for them. */
  storedLists: StoredLists | undefined;
  readonly #pkg: ZipPackage;
  readonly #plan: PreparedBuild;
  readonly #store: Store;
  readonly #context: BuildContext;
  readonly #lookups = new Map<string, Promise<Lookup>>();
  #last: ReadList | undefined;

  constructor(pkg: ZipPackage, plan: PreparedBuild, store: Store, context: BuildContext) {
    this.#pkg = pkg;
    this.#plan = plan;
    this.#store = store;
    this.#context = context;
  }

  /** The record of an earlier build of the same inputs, if its zip exists. */
  async findBuilt(): Promise<Lookup | undefined> {
    if (this.#plan.inputs === undefined) return undefined;
    if (this.#plan.trace === undefined) return ifBuilt(await this.lookUp());
    // This checkout's last list nearly always fits, and saves asking for the store's.
    this.#last = readChecksummed<ReadList>(this.#cachePath, LABEL)?.value;
    const found = this.#last && (await this.#tryList(this.#last));
    if (found) return found;
    this.storedLists = await readReadLists(this.#store, this.#pkg.name);
    const { lists } = this.storedLists;
    const results = await Promise.all(lists.map((list) => this.#tryList(list)));
    const index = results.findIndex(Boolean);
    if (index !== -1) this.remember(lists[index] as ReadList);
    return results[index];
  }

  /** `trace` is the digest of what a traced builder read. */
  lookUp(trace?: string): Promise<Lookup> {
    const fingerprint = fingerprintOf(this.#pkg, this.#plan.inputs, trace);
    const lookup = this.#lookups.get(fingerprint) ?? lookUpFingerprint(this.#store, this.#pkg.name, fingerprint);
    this.#lookups.set(fingerprint, lookup);
    return lookup;
  }

  remember(list: ReadList): void {
    if (!this.#context.writesNothing && !isDeepStrictEqual(list, this.#last)) writeCache(this.#cachePath, LABEL, list);
  }

  async #tryList(list: ReadList): Promise<Lookup | undefined> {
    const digest = await this.#plan.trace?.check(list);
    if (digest === undefined) return undefined;
    const found = ifBuilt(await this.lookUp(digest));
    if (found) this.traced = { reads: list, digest };
    return found;
  }

  get #cachePath(): string {
    return join(this.#context.cacheDir, "reads", this.#pkg.name);
  }
}

function ifBuilt(lookup: Lookup): Lookup | undefined {
  return lookup.artifact ? lookup : undefined;
}
