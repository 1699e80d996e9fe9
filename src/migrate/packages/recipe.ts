import type { Source } from "../../archive/scan/scanner.ts";
import { orUnknown } from "../../terraform/hcl/evaluate/convert.ts";
import { Unknown, type Value } from "../../terraform/hcl/evaluate/values.ts";
import type { HclNode } from "../../terraform/hcl/syntax/parse.ts";
import type { PackageConfig } from "../../workspace/schema.ts";
import { type Note, noteAt } from "../notes.ts";
import { chosenValue } from "../read/conditions.ts";
import type { Instance } from "../read/instance.ts";

export type Builder = NonNullable<PackageConfig["build"]>;

export const NPM_INSTALL: Builder = { use: "node", bundle: false };

/** What advice says where the user must fill something in. */
export const SOME_PATH = "<path>";
export const SOME_COMMAND: Builder = { use: "command", run: "<command>", output: SOME_PATH };

/** What makes a function's code, in a package's terms. Paths are absolute. */
export interface Recipe {
  /** Empty for an archive or an image. */
  sources: Source[];
  archive?: string | undefined;
  image?: Partial<ImageBuild> | undefined;
  exclude: string[];
  executable: string[];
  build?: Builder | undefined;
  /** A shell line, as it runs in the workspace. */
  before?: string | undefined;
  layer?: true | undefined;
  /** What the replaced command installed for. */
  platform?: Platform | undefined;
}

export interface Platform {
  runtime?: string | undefined;
  architecture?: string | undefined;
}

export interface ImageBuild {
  repository: string | undefined;
  context: string;
  dockerfile?: string;
  args?: Record<string, string>;
  target?: string;
}

/** A recipe, before it is compared with what is on disk. */
export interface Draft {
  recipe: Recipe;
  /** The blocks whose work the package takes over, besides an archive and its S3 object. */
  replaces: Instance[];
  /** How the package will differ from what Terraform made. */
  notes: Note[];
}

/** Why init cannot write a function's package by itself. */
export class Obstacle extends Error {
  readonly note: Note;
  /** As much of the package as is known, for the user to complete. */
  readonly known: Partial<Recipe>;
  /** The blocks that can go once the user has added the package. */
  readonly replaces: Instance[];

  /** Without `fix`, the advice is to add the package. */
  constructor(
    { block }: Instance,
    at: string | HclNode | undefined,
    reason: string,
    known: Partial<Recipe> = {},
    { fix, replaces = [] }: { fix?: string; replaces?: Instance[] } = {},
  ) {
    super(reason);
    this.note = noteAt(block, at, reason, fix);
    this.known = known;
    this.replaces = replaces;
  }
}

export function orObstacle<T>(work: () => T): T | Obstacle {
  try {
    return work();
  } catch (error) {
    if (error instanceof Obstacle) return error;
    throw error;
  }
}

/** Whether another program makes the package's files, so that they cannot be listed beforehand. */
export function runsCommand({ build }: Partial<Recipe>): boolean {
  if (build === "maven") return true;
  return typeof build === "object" && build.use === "command";
}

export function builderOf({ build }: Partial<Recipe>): string | undefined {
  return typeof build === "object" ? build.use : build;
}

/** Undefined if the argument is not set. */
export function readArgument<T>(producer: Instance, name: string, convert: (value: Value) => T): T | undefined {
  const isSource = /^source_(dir|path)$/.test(name) && producer.given("source_file") === undefined;
  const value = isSource ? chosenValue(producer, name).value : (producer.given(name) ?? null);
  return value === null ? undefined : resolved(producer, name, () => convert(value));
}

export function resolved<T>(
  producer: Instance,
  name: string,
  read: () => T,
  at: string | HclNode = name,
  known: Partial<Recipe> = {},
): T {
  const result = orUnknown(read);
  if (result instanceof Unknown)
    throw new Obstacle(producer, at, `${name} cannot be resolved: ${result.reason}`, known);
  return result;
}
