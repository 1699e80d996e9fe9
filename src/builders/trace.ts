import type { ReadLog } from "../archive/reads/log.ts";
import type { ReadList } from "../store/records/reads.ts";

/** What a tool looked at in one build, and what it found. */
export interface Traced {
  /** In the builder's own terms, and the same on every machine. */
  list: ReadList;
  /** Of the answers. Undefined only with a gap. */
  digest: string | undefined;
  /** What the answers were made of on this disk. */
  reads: ReadLog;
  gaps: readonly string[];
}

/** The inputs that a tool names only once it has run, as in ccache's depend mode. */
export interface Trace {
  /** A digest of what `list` would find now. Undefined if it cannot be that of a build of these sources. */
  check(list: ReadList): Promise<string | undefined>;
  /** Call after `run`. */
  result(): Traced;
}
