// What a package reads is noted by the functions that look at the disk, so that no builder can forget to declare it.

import { currentContext, currentWitness, withContext } from "../../system/context.ts";
import type { Fact, Witness } from "../../system/files/witness.ts";
import { remember } from "../../system/memo.ts";
import type { PackageFile } from "../package-file.ts";
import type { Listing } from "../scan/walk.ts";

/** All that decides which files of a folder are listed. See `ScanOptions`. */
export interface TreeRules {
  exclude: readonly string[];
  noDefaults: boolean;
  withSecrets: boolean;
  unignored: boolean;
  /** The folder's own path in the source, if a link led to it. */
  path: string;
}

/** A scanned file is noted before it is hashed, so its answer is made later, by `savedReadsOf`. */
export type LoggedRead =
  | Fact
  | { kind: "file"; location: string; file: PackageFile }
  | { kind: "tree"; location: string; rules: TreeRules; listing: Listing };

export class ReadLog implements Witness {
  readonly #reads: LoggedRead[] = [];
  readonly #included = new Set<ReadLog>();
  #isRepeatable = true;

  /** Runs `work`, and notes all that it reads. */
  during<T>(work: () => T): T {
    return withContext({ ...currentContext(), witness: this }, work);
  }

  note(read: LoggedRead): void {
    this.#reads.push(read);
  }

  noteUnrepeatable(): void {
    this.#isRepeatable = false;
  }

  include(other: ReadLog): void {
    this.#included.add(other);
  }

  /** False if something was asked that is not among the reads. */
  get isRepeatable(): boolean {
    return this.#withIncluded().every((log) => log.#isRepeatable);
  }

  reads(): LoggedRead[] {
    return this.#withIncluded().flatMap((log) => log.#reads);
  }

  #withIncluded(): ReadLog[] {
    const logs = new Set<ReadLog>([this]);
    for (const log of logs) for (const other of log.#included) logs.add(other);
    return [...logs];
  }
}

export function currentLog(): ReadLog | undefined {
  return currentWitness() as ReadLog | undefined;
}

/** Like `remember`, for what is found by reading: what `find` read counts for each package that asks. */
export function rememberWithReads<Key, Value>(known: Map<Key, unknown>, key: Key, find: () => Value): Value {
  const { log, value } = remember(known, key, () => {
    const log = new ReadLog();
    try {
      return { log, value: log.during(find) };
    } catch (error) {
      currentLog()?.include(log);
      throw error;
    }
  });
  currentLog()?.include(log);
  return value;
}
