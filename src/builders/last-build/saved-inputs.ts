import type { Read } from "../../archive/reads/saved.ts";
import type { BuildWarning, Need } from "../../store/records/fingerprints.ts";

/** A package's `Inputs` once it has been built or looked up, as JSON data. */
export interface SavedInputs {
  /** Of the values. Undefined for a package that has none. */
  fingerprint: string | undefined;
  reads: readonly Read[];
  gaps: readonly string[];
  output: string | undefined;
  /** Absent if the next build has to ask the builder whatever the reads say. */
  shortcut?: Shortcut | undefined;
}

/** What a build needs in place of the builder, for as long as the reads are untouched. */
export interface Shortcut {
  /** A hash of all else that the builder may have used: the config, the variables, and lambda-ship itself. */
  settings: string;
  /** Those that the store's record does not have. */
  warnings: readonly BuildWarning[];
  /** Of the versions that the store pins for it. */
  pinKey?: string | undefined;
  /** In place of a record, for a package without a fingerprint. */
  listed?: { digest: string; needs: readonly Need[] } | undefined;
}

/** By package: the inputs that a command has read so far, and why each builder ran. */
export type InputsSeen = Map<string, SavedInputs & { reason?: string | undefined }>;
