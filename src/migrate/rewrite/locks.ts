import { isUtf8 } from "node:buffer";
import { lstatSync, readFileSync, realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { isFolder } from "../../files/lookup.ts";
import { displayPath, isWithin } from "../../files/paths.ts";
import { findRepositoryRoot } from "../../git/git.ts";
import type { HclFile } from "../../hcl/syntax/parse.ts";
import { shellWord } from "../../system/text.ts";
import { findTerraformFiles } from "../../terraform/files.ts";
import { type Block, type Module, unreadMention } from "../read/modules.ts";

/** Why a block must stay as it is. */
export interface Lock {
  reason: string;
  fix: string | undefined;
}

/** Knows which files can be edited without breaking Terraform code that is not being migrated. */
export class Locks {
  readonly #top: string;
  readonly #hasRepository: boolean;
  readonly #modules: ReadonlyMap<string, Module>;
  readonly #roots: readonly Module[];
  /** A module's folder, and a file outside the migration that calls it. */
  readonly #strangers = new Map<string, string>();
  readonly #files = new Map<HclFile, Lock | undefined>();

  constructor(workspace: string, modules: ReadonlyMap<string, Module>, roots: readonly Module[]) {
    const repository = findRepositoryRoot(workspace);
    this.#top = repository ?? workspace;
    this.#hasRepository = repository !== undefined;
    this.#modules = modules;
    this.#roots = roots;
    for (const path of findTerraformFiles(this.#top)) this.#addCalls(path);
  }

  outsideCallerOf({ dir }: Module): string | undefined {
    return this.#strangers.get(dir);
  }

  /** A change to a module's variables reaches every call above it, so all of those must be open too. */
  of(block: Block): Lock | undefined {
    const override = block.name === "" ? undefined : unreadMention(block.module, block.name);
    if (override) return { reason: `${displayPath(override)} names ${block.address}`, fix: undefined };
    if (!this.#files.has(block.file)) this.#files.set(block.file, this.#ofFile(block));
    return this.#files.get(block.file) ?? block.module.calls.map((call) => this.of(call)).find(Boolean);
  }

  #ofFile({ file, module }: Block): Lock | undefined {
    const name = displayPath(file.path);
    if (lstatSync(file.path).isSymbolicLink()) return { reason: `${name} is a symlink`, fix: undefined };
    if (!isUtf8(readFileSync(file.path))) return { reason: `${name} is not UTF-8`, fix: "save it as UTF-8" };
    if (this.#roots.includes(module)) return undefined;
    if (this.#hasRepository && (!isWithin(this.#top, module.dir) || findRepositoryRoot(module.dir) !== this.#top)) {
      return { reason: `${displayPath(module.dir)} is not part of this repository`, fix: undefined };
    }
    const caller = this.outsideCallerOf(module);
    if (caller === undefined) return undefined;
    return {
      reason: `${displayPath(caller)} also calls its module, and would break`,
      fix: `migrate both root modules together: add --terraform ${shellWord(displayPath(dirname(caller)))}`,
    };
  }

  #addCalls(path: string): void {
    const isRead = this.#modules.get(dirname(path))?.files.some((file) => file.path === path);
    if (isRead) return;
    const calls = /^(?![ \t]*(?:#|\/\/)).*?\bsource"?\s*[=:]\s*"(\.\.?(?:\/[^"]*)?)"/gm;
    for (const [, source = ""] of readFileSync(path, "utf8").matchAll(calls)) {
      const target = resolve(dirname(path), source);
      if (isFolder(target)) this.#strangers.set(realpathSync.native(target), path);
    }
  }
}
