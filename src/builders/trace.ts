/** One thing that a tool looked at, such as `["file", "src/a.ts"]`. Only the builder that made it knows its meaning. */
export type Read = readonly string[];

/** What a tool read, and the digest of what it found. */
export interface Traced {
  reads: readonly Read[];
  digest: string;
}

/** The inputs that a tool names only once it has run, as in ccache's depend mode. */
export interface Trace {
  /** A digest of what `reads` would find now. Undefined if they cannot be those of a build of these sources. */
  check(reads: readonly Read[]): Promise<string | undefined>;
  /** After `run`: undefined if what the tool read cannot be known. */
  result(): Traced | undefined;
}
