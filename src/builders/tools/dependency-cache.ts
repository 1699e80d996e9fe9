import { randomUUID } from "node:crypto";
import { renameSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { sourceChanged } from "../../archive/package-file.ts";
import type { Scanner } from "../../archive/scan/scanner.ts";
import { codeOf } from "../../system/errors.ts";
import { readChecksummed, writeChecksummed } from "../../system/files/checksummed.ts";
import { isWithin } from "../../system/files/paths.ts";
import { sha256 } from "../../system/hash.ts";
import type { BuildContext } from "../builder.ts";
import { findExecutables } from "../executables.ts";
import { listAll } from "../inputs/package-files.ts";
import { CachedFolder, type Checker, type Installed, WHOLE } from "./cached-folder.ts";

/** Fills a scratch folder, and returns it. */
type Install = () => Promise<string>;

type InFolder = Pick<Installed, "folder">;

/** Written last, and names a folder that never changes: a reader finds a whole entry or none. */
interface Pointer<Summary> {
  name: string;
  summary: Summary;
  executables: string[];
}

interface Installs {
  shared: Map<string, Promise<InFolder>>;
  /** What this command has installed, which even `--refresh` may trust. */
  fresh: Set<string>;
}

/** A command has one scanner. */
const installsByCommand = new WeakMap<Scanner, Installs>();

/** The files that `install` makes of `inputs`, made once for all packages and processes that ask. */
export function installOnce(inputs: unknown, context: BuildContext, install: Install): Promise<Installed> {
  return new CacheEntry(inputs, WHOLE, context).get(install);
}

/** The place in the cache for what is made of `inputs`. */
export class CacheEntry<Summary, Result extends InFolder> {
  readonly #key: string;
  readonly #checker: Checker<Summary, Result>;
  readonly #context: BuildContext;
  readonly #parent: string;
  readonly #pointer: string;
  readonly #label: string;

  constructor(inputs: unknown, checker: Checker<Summary, Result>, context: BuildContext) {
    this.#key = sha256(JSON.stringify(inputs));
    this.#checker = checker;
    this.#context = context;
    this.#parent = join(context.cache.folder, "dependencies");
    this.#pointer = join(this.#parent, this.#key);
    this.#label = `dependencies 3 ${this.#key}`;
  }

  /** What `get` would give without installing, if the cache has it. */
  async find(): Promise<Result | undefined> {
    return this.#context.refresh ? undefined : this.#read();
  }

  get(install: Install): Promise<Result> {
    const { scanner, refresh, cache } = this.#context;
    const installs: Installs = installsByCommand.get(scanner) ?? { shared: new Map(), fresh: new Set() };
    installsByCommand.set(scanner, installs);
    const key = this.#key;
    let result = installs.shared.get(key) as Promise<Result> | undefined;
    if (result === undefined) {
      result = this.#findOrInstall(refresh && !installs.fresh.has(key), install);
      installs.shared.set(key, result);
      // The next package checks the cache for itself, unless this install did not reach it.
      result.then(
        ({ folder }) => {
          installs.fresh.add(key);
          if (isWithin(cache.folder, folder)) installs.shared.delete(key);
        },
        () => installs.shared.delete(key),
      );
    }
    return result;
  }

  async #findOrInstall(refresh: boolean, install: Install): Promise<Result> {
    const find = async (): Promise<Result | undefined> => (refresh ? undefined : this.#read());
    return (await find()) ?? this.#alone(async () => (await find()) ?? this.#write(await install()));
  }

  async #read(): Promise<Result | undefined> {
    const pointer = readChecksummed<Pointer<Summary>>(this.#pointer, this.#label)?.value;
    if (pointer === undefined) return undefined;
    const folder = new CachedFolder(join(this.#parent, pointer.name), pointer.executables, this.#context);
    try {
      // gc goes by mtime. This also fails if the folder is gone.
      for (const path of [folder.location, this.#pointer]) utimesSync(path, new Date(), new Date());
      const result = await this.#checker.open(folder, pointer.summary, this.#context);
      if (result === undefined) folder.discard();
      return result;
    } catch {
      return undefined;
    }
  }

  async #write(scratch: string): Promise<Result> {
    const context = this.#context;
    const name = `${this.#key.slice(0, 16)}-${randomUUID().slice(0, 8)}`;
    const executables = findExecutables(listAll(scratch, context, { temporary: true }), context.scratchFolder());
    const isScratch = context.cache.isReadOnly || !(await move(scratch, join(this.#parent, name)));
    const folder = new CachedFolder(isScratch ? scratch : join(this.#parent, name), executables, context, {
      isScratch,
    });
    const summary = await this.#checker.summarize(folder, context);
    if (!isScratch) this.#point({ name, summary, executables });
    const result = await this.#checker.open(folder, summary, context);
    if (result === undefined) throw sourceChanged(folder.location);
    return result;
  }

  #point(pointer: Pointer<Summary>): void {
    try {
      rmSync(this.#pointer, { recursive: true, force: true });
      writeChecksummed(this.#pointer, this.#label, pointer);
    } catch {
      // A cache that cannot be written costs time only.
    }
  }

  /** Waits for another process that is installing the same. The lock only saves work, so it may fail. */
  async #alone(work: () => Promise<Result>): Promise<Result> {
    if (this.#context.cache.isReadOnly) return work();
    const { withLock } = await import("../../system/files/lock.ts");
    let started: Promise<Result> | undefined;
    for (;;) {
      try {
        return await withLock(this.#pointer, () => {
          started = work();
          return started;
        });
      } catch (error) {
        if (started || codeOf(error) !== "locked") return started ?? work();
      }
    }
  }
}

async function move(from: string, to: string): Promise<boolean> {
  try {
    renameSync(from, to);
    return true;
  } catch {
    // Scratch folders are often on another file system.
    const { cp } = await import("node:fs/promises");
    return cp(from, to, { recursive: true, verbatimSymlinks: true }).then(
      () => true,
      () => false,
    );
  }
}
