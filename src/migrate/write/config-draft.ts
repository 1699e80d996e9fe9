import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { workingFolder } from "../../system/context.ts";
import { ShipError } from "../../system/errors.ts";
import { isFolder } from "../../system/files/lookup.ts";
import { displayPath, fromWorkingFolder, relativePath } from "../../system/files/paths.ts";
import { decodeText } from "../../system/files/read.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { quote } from "../../system/text.ts";
import {
  CONFIG_NAMES,
  type ConfigFile,
  findConfigFile,
  parseConfig,
  readConfigFile,
} from "../../workspace/config-file.ts";
import { readPackages } from "../../workspace/packages.ts";
import { expandPatterns } from "../../workspace/patterns.ts";
import { expandVariables } from "../../workspace/variables.ts";
import { addKey, appendItem, EXAMPLE_PACKAGE, STARTER_CONFIG } from "./config-text.ts";
import type { FileChange } from "./file-changes.ts";

/** The config, found or new, while init adds to it. No value that it had is ever changed. */
export class ConfigDraft {
  readonly path: string;
  readonly root: string;
  readonly #before: string | undefined;
  #text: string;

  constructor(named: string | undefined, starter = STARTER_CONFIG) {
    const path = fromWorkingFolder(named ?? findConfigFile(workingFolder()) ?? CONFIG_NAMES[0]);
    this.root = realFolder(dirname(path), "--config");
    this.path = join(this.root, basename(path));
    const exists = statSync(path, { throwIfNoEntry: false }) !== undefined;
    this.#before = exists ? decodeText(readFileSync(readConfigFile(path).path), path) : undefined;
    this.#text = this.#before ?? (path.endsWith(".json") ? '{\n  "packages": {}\n}\n' : starter);
  }

  get isNew(): boolean {
    return this.#before === undefined;
  }

  /** Validated, like any config that a command reads. */
  parse(): ConfigFile {
    return expandPatterns(parseConfig(this.path, this.#text));
  }

  add(path: readonly string[], value: unknown): void {
    this.#text = addKey(this.#text, path, value);
  }

  append(path: readonly string[], item: string): void {
    this.#text = appendItem(this.#text, path, item);
  }

  /** Sets the store of `stack`, or the top-level one. */
  setBucket(bucket: string, region: string | undefined, stack: string | null): void {
    const file = this.parse();
    const { store: shared, stacks = {} } = file.config;
    const store = stack === null ? shared : stacks[stack]?.store;
    const path = stack === null ? ["store"] : ["stacks", stack, "store"];
    if (store?.bucket !== undefined && expandVariables(store.bucket, file, [...path, "bucket"]) !== bucket) {
      throw new ShipError({
        code: "config-conflict",
        message: `${displayPath(this.path)} already names the bucket ${quote(store.bucket)}`,
        fix: "drop --bucket, or change store.bucket yourself",
      });
    }
    if (store?.bucket === undefined) this.add([...path, "bucket"], bucket);
    if ((store?.prefix ?? shared?.prefix) === undefined) this.add([...path, "prefix"], this.#projectName());
    if (store === undefined && region !== undefined) this.add([...path, "region"], region);
  }

  /** Names a bucket for each region that a package has, and the store of `stack` lacks. */
  addRegionalBuckets(stack: string | null): void {
    const file = this.parse();
    const own = stack === null ? undefined : file.config.stacks?.[stack]?.store;
    const { bucket, region: home } = { ...file.config.store, ...own };
    const known = [home, ...Object.keys({ ...file.config.store?.regions, ...own?.regions })];
    const wanted = readPackages(file).flatMap((pkg) => (pkg.kind === "image" ? [] : (pkg.region ?? [])));
    const narrowed = stack === null ? undefined : file.config.stacks?.[stack]?.regions;
    const path = own?.bucket === undefined ? ["store"] : ["stacks", stack as string, "store"];
    for (const region of bucket === undefined ? [] : new Set(wanted))
      if (!known.includes(region) && (narrowed?.includes(region) ?? true))
        this.add([...path, "regions", region], { bucket: `${bucket}-${region}` });
  }

  change(): FileChange {
    const isBare = this.isNew && this.#text.endsWith("packages: {}\n");
    const after = isBare ? this.#text + EXAMPLE_PACKAGE : this.#text;
    return { path: this.path, before: this.#before, after, needsWrite: false };
  }

  /** Two workspaces in one repository must not share a prefix. */
  #projectName(): string {
    const top = findRepositoryRoot(this.root) ?? this.root;
    return (
      relativePath(dirname(top), this.root)
        .replace(/[^\w-]+/g, "-")
        .replace(/^-|-$/g, "") || "lambda"
    );
  }
}

export function realFolder(path: string, setting: string): string {
  if (isFolder(path)) return realpathSync.native(path);
  throw new ShipError({
    code: setting === "--config" ? "config-missing" : "root-module-missing",
    message: `there is no folder ${quote(displayPath(path))}`,
    fix: `correct ${setting}, or create the folder`,
  });
}
