/** One question about a location, and its answer. */
export interface Fact {
  /**
   * - `type`: "file", "folder", or "" for a name that is absent
   * - `real`: where it is without symlinks
   * - `time`: its size, and when it was last written
   * - `names`: what a folder holds
   * - `bytes`: the hash of a file's content
   * - `git`: like `time`, for a file that git's answers depend on. A change to it is no edit, only a reason to ask again.
   */
  kind: "type" | "real" | "time" | "names" | "bytes" | "git";
  location: string;
  answer: string;
  /** See `stampOf`. */
  stamp?: string | undefined;
}

/** Told of what is read while a package's inputs are worked out. */
export interface Witness {
  note(fact: Fact): void;
  /** Something was asked that no fact can stand for. */
  noteUnrepeatable(): void;
}
