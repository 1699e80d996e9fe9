import type { Candidate, OpenOptions } from "../index.ts";

/** Resolves to the id that the user picks, if any. */
export type Choose = (reason: string, candidates: readonly Candidate[]) => Promise<string | undefined>;

/** Where a command line runs: this process, or a test that stands in for one. */
export interface Shell {
  args: readonly string[];
  /** Each adds a line end. */
  print(text: string): void;
  printError(text: string): void;
  /** All of stdin, or nothing if that is a terminal. */
  readInput(): Promise<Buffer>;
  /** How the engine reaches the user. `flush` resolves when all progress so far is on the screen. */
  connect(): Promise<Omit<OpenOptions, "config" | "stack"> & { flush?(): Promise<void>; choose?: Choose | undefined }>;
  exitCode: number;
}
