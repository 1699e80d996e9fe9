import type { Source } from "../../archive/scan/scanner.ts";
import { orUnknown } from "../../hcl/evaluate/convert.ts";
import { Unknown, type Value } from "../../hcl/evaluate/values.ts";
import type { HclNode } from "../../hcl/syntax/parse.ts";
import type { PackageConfig } from "../../workspace/schema.ts";
import { type Note, noteAt } from "../notes.ts";
import type { Instance } from "../read/instance.ts";

export type Builder = NonNullable<PackageConfig["build"]>;

export const NPM_INSTALL: Builder = { use: "node", bundle: false };

/** The command itself is not repeated: its variables have been filled in, and one may be a secret. */
export const SOME_COMMAND: Builder = { use: "command", run: "<command>", output: "<path>" };

/** What a producer puts in its zip, in a package's terms. Paths are absolute. */
export interface Recipe {
  sources: Source[];
  exclude: string[];
  executable: string[];
  build?: Builder | undefined;
  layer?: true | undefined;
}

/** Why a producer cannot become a package by itself. */
export class Obstacle extends Error {
  readonly note: Note;
  /** As much of the package as is known, for the user to complete. */
  readonly draft: Partial<Recipe>;

  constructor({ block }: Instance, at: string | HclNode | undefined, reason: string, draft: Partial<Recipe> = {}) {
    super(reason);
    this.note = noteAt(block, at, reason);
    this.draft = draft;
  }
}

/** Undefined if the argument is not set. */
export function readArgument<T>(producer: Instance, name: string, convert: (value: Value) => T): T | undefined {
  const value = producer.given(name);
  return value === undefined ? undefined : resolved(producer, name, () => convert(value));
}

export function resolved<T>(producer: Instance, name: string, read: () => T, at: string | HclNode = name): T {
  const result = orUnknown(read);
  if (result instanceof Unknown) throw new Obstacle(producer, at, `${name} cannot be resolved: ${result.reason}`);
  return result;
}
