import { isUtf8 } from "node:buffer";
import { lstatSync, readFileSync, realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { isFolder } from "../../system/files/lookup.ts";
import { displayPath, isWithin } from "../../system/files/paths.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { shellWord } from "../../system/text.ts";
import { findTerraformFiles } from "../../terraform/files.ts";
import type { HclFile } from "../../terraform/hcl/syntax/parse.ts";
import { localSourceOf } from "../../terraform/terragrunt.ts";
import { type Block, type Module, unreadMention } from "../read/modules.ts";
import { VARIABLE } from "./wiring.ts";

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
  /** For a module's folder, the files outside the migration that call it. */
  readonly #outsideCallers = new Map<string, string[]>();
  readonly #files = new Map<HclFile, Lock | undefined>();

  /** `units` are the Terragrunt files that are part of the migration. */
  constructor(
    workspace: string,
    modules: ReadonlyMap<string, Module>,
    roots: readonly Module[],
    units: readonly string[],
  ) {
    const repository = findRepositoryRoot(workspace);
    this.#top = repository ?? workspace;
    this.#hasRepository = repository !== undefined;
    this.#modules = modules;
    this.#roots = roots;
    for (const path of findTerraformFiles(this.#top)) if (!units.includes(path)) this.#addCalls(path);
  }

  outsideCallersOf({ dir }: Module): string[] {
    return this.#outsideCallers.get(dir) ?? [];
  }

  /** Editing a module means editing each call above it too, so a lock on one of those also counts. */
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
    const isRoot = this.#roots.includes(module);
    // The callers of a root module that has the variable already pass it.
    if (isRoot && module.declared.has(`var.${VARIABLE}`)) return undefined;
    if (
      !isRoot &&
      this.#hasRepository &&
      (!isWithin(this.#top, module.dir) || findRepositoryRoot(module.dir) !== this.#top)
    ) {
      return { reason: `${displayPath(module.dir)} is not part of this repository`, fix: undefined };
    }
    const [caller] = this.outsideCallersOf(module);
    if (caller === undefined) return undefined;
    const flags = this.#rootsAbove(module.dir).map((dir) => `--terraform ${shellWord(displayPath(dir))}`);
    return {
      reason: `${displayPath(caller)} ${isRoot ? "calls this" : "also calls its"} module, and would break`,
      fix: `migrate its callers too: run init --write ${flags.join(" ")}`,
    };
  }

  /** The folders outside the migration that reach `dir`, and that nothing calls. */
  #rootsAbove(dir: string): string[] {
    const above = new Set([dir]);
    for (const folder of above) for (const path of this.#outsideCallers.get(folder) ?? []) above.add(dirname(path));
    return [...above].filter((folder) => !this.#outsideCallers.has(folder));
  }

  #addCalls(path: string): void {
    const isRead = this.#modules.get(dirname(path))?.files.some((file) => file.path === path);
    if (isRead) return;
    const calls = /^(?![ \t]*(?:#|\/\/)).*?\bsource"?\s*[=:]\s*"(\.\.?(?:\/[^"]*)?)"/gm;
    const targets = path.endsWith(".hcl")
      ? [localSourceOf(dirname(path)) ?? []].flat()
      : [...readFileSync(path, "utf8").matchAll(calls)].map(([, source = ""]) => resolve(dirname(path), source));
    for (const target of targets.filter(isFolder).map((folder) => realpathSync.native(folder))) {
      if (target !== dirname(path))
        this.#outsideCallers.set(target, [...(this.#outsideCallers.get(target) ?? []), path]);
    }
  }
}
