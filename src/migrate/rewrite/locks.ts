import { isUtf8 } from "node:buffer";
import { lstatSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { displayPath, isWithin } from "../../system/files/paths.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { shellWord } from "../../system/text.ts";
import type { HclFile } from "../../terraform/hcl/syntax/parse.ts";
import type { Layout } from "../read/layout.ts";
import { type Block, type Module, unreadMention } from "../read/modules.ts";
import { VARIABLE } from "./wiring.ts";

/** Why a block must stay as it is. */
export interface Lock {
  reason: string;
  fix: string | undefined;
}

/** Knows which files can be edited without breaking Terraform code that is not being migrated. */
export class Locks {
  readonly #layout: Layout;
  readonly #roots: readonly Module[];
  /** The root modules that are not part of the migration. */
  readonly #others: string[];
  /** For a module's folder, the files outside the migration that call it. */
  readonly #outsideCallers = new Map<string, string[]>();
  readonly #files = new Map<HclFile, Lock | undefined>();

  /** `units` are the Terragrunt units that are part of the migration. */
  constructor(
    layout: Layout,
    modules: ReadonlyMap<string, Module>,
    roots: readonly Module[],
    units: readonly string[],
  ) {
    this.#layout = layout;
    this.#roots = roots;
    const isRead = (path: string): boolean =>
      path.endsWith(".hcl")
        ? units.includes(dirname(path))
        : (modules.get(dirname(path))?.files.some((file) => file.path === path) ?? false);
    const applied = layout.roots().map(({ dir }) => dir);
    this.#others = applied.filter((dir) => !modules.has(dir) && !units.includes(dir));
    // A module that no root module reaches is never applied, so nothing breaks with it.
    const live = new Set([...applied, ...modules.keys()].flatMap((dir) => [...layout.reachedFrom(dir)]));
    for (const { path, target } of [...live].flatMap((dir) => layout.folders.get(dir)?.calls ?? [])) {
      if (!isRead(path)) this.#outsideCallers.set(target, [...(this.#outsideCallers.get(target) ?? []), path]);
    }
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
    const { top, hasRepository } = this.#layout;
    if (!isRoot && hasRepository && (!isWithin(top, module.dir) || findRepositoryRoot(module.dir) !== top)) {
      return { reason: `${displayPath(module.dir)} is not part of this repository`, fix: undefined };
    }
    const [caller] = this.outsideCallersOf(module);
    if (caller === undefined) return undefined;
    const above = this.#others.filter((dir) => this.#layout.reachedFrom(dir).has(module.dir));
    const flags = above.map((dir) => `--terraform ${shellWord(displayPath(dir))}`);
    return {
      reason: `${displayPath(caller)} ${isRoot ? "calls this" : "also calls its"} module, and would break`,
      fix: flags.length > 0 ? `migrate its callers too: run init --write ${flags.join(" ")}` : undefined,
    };
  }
}
