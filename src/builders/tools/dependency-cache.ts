import { randomUUID } from "node:crypto";
import { renameSync, rmSync, utimesSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import { readChecksummed, writeChecksummed } from "../../files/checksummed.ts";
import { isWithin } from "../../files/paths.ts";
import { codeOf } from "../../system/errors.ts";
import { sha256 } from "../../system/hash.ts";
import type { BuildContext } from "../builder.ts";
import { findExecutables } from "../executables.ts";
import type { PackageScanner } from "../input-paths.ts";
import { digestOf, listAll } from "../inputs/package-files.ts";

/** A checked folder of the cache. Nothing may write to it. */
export interface Installed {
  folder: string;
  files: PackageFile[];
}

/** Fills a scratch folder, and returns it. */
type Install = () => Promise<string>;

/** Written last, and names a folder that never changes: a reader finds a whole entry or none. */
interface Pointer {
  name: string;
  digest: string;
  /** The cache is in the checkout, whose file system may not keep executable bits. */
  executables: string[];
}

interface Installs {
  shared: Map<string, Promise<Installed>>;
  /** What this command has installed, which even `--refresh` may trust. */
  fresh: Set<string>;
}

/** A command has one scanner. */
const installsByCommand = new WeakMap<PackageScanner, Installs>();

/** The files that `install` makes of `inputs`, made once for all packages and processes that ask. */
export function installOnce(inputs: unknown, context: BuildContext, install: Install): Promise<Installed> {
  const installs: Installs = installsByCommand.get(context.scanner) ?? { shared: new Map(), fresh: new Set() };
  installsByCommand.set(context.scanner, installs);
  const key = sha256(JSON.stringify(inputs));
  let result = installs.shared.get(key);
  if (result === undefined) {
    result = findOrInstall(new CacheEntry(key, context), context.refresh && !installs.fresh.has(key), install);
    installs.shared.set(key, result);
    // The next package checks the cache for itself, unless this install did not reach it.
    result.then(
      ({ folder }) => {
        installs.fresh.add(key);
        if (isWithin(context.cacheDir, folder)) installs.shared.delete(key);
      },
      () => installs.shared.delete(key),
    );
  }
  return result;
}

/** What `installOnce` would give without installing, if the cache has it. */
export async function findInstalled(inputs: unknown, context: BuildContext): Promise<Installed | undefined> {
  return context.refresh ? undefined : new CacheEntry(sha256(JSON.stringify(inputs)), context).read();
}

async function findOrInstall(entry: CacheEntry, refresh: boolean, install: Install): Promise<Installed> {
  const find = async (): Promise<Installed | undefined> => (refresh ? undefined : entry.read());
  return (await find()) ?? entry.alone(async () => (await find()) ?? entry.write(await install()));
}

class CacheEntry {
  readonly #key: string;
  readonly #context: BuildContext;
  readonly #parent: string;
  readonly #pointer: string;
  readonly #label: string;

  constructor(key: string, context: BuildContext) {
    this.#key = key;
    this.#context = context;
    this.#parent = join(context.cacheDir, "dependencies");
    this.#pointer = join(this.#parent, key);
    this.#label = `dependencies 2 ${key}`;
  }

  /** Undefined unless every file is as it was written. */
  async read(): Promise<Installed | undefined> {
    const pointer = readChecksummed<Pointer>(this.#pointer, this.#label)?.value;
    if (pointer === undefined) return undefined;
    const folder = join(this.#parent, pointer.name);
    try {
      const files = this.#list(folder, pointer.executables, { temporary: false });
      if ((await digestOf(files, this.#context)) !== pointer.digest) {
        rmSync(folder, { recursive: true, force: true });
        return undefined;
      }
      // gc goes by mtime.
      for (const path of [folder, this.#pointer]) utimesSync(path, new Date(), new Date());
      return { folder, files };
    } catch {
      return undefined;
    }
  }

  async write(scratch: string): Promise<Installed> {
    const name = `${this.#key.slice(0, 16)}-${randomUUID().slice(0, 8)}`;
    const folder = join(this.#parent, name);
    const installed = listAll(scratch, this.#context, { temporary: true });
    const executables = findExecutables(installed, this.#context.scratchFolder());
    if (this.#context.writesNothing || !(await move(scratch, folder)))
      return { folder: scratch, files: this.#list(scratch, executables, { temporary: true }) };
    const files = this.#list(folder, executables, { temporary: false });
    const pointer: Pointer = { name, digest: await digestOf(files, this.#context), executables };
    try {
      rmSync(this.#pointer, { recursive: true, force: true });
      writeChecksummed(this.#pointer, this.#label, pointer);
    } catch {
      // A cache that cannot be written costs time only.
    }
    return { folder, files };
  }

  #list(folder: string, executables: readonly string[], options: { temporary: boolean }): PackageFile[] {
    const marked = new Set(executables);
    return listAll(folder, this.#context, options).map((file) =>
      file.executable === marked.has(file.path) ? file : { ...file, executable: !file.executable },
    );
  }

  /** Waits for another process that is installing the same. The lock only saves work, so it may fail. */
  async alone(work: () => Promise<Installed>): Promise<Installed> {
    if (this.#context.writesNothing) return work();
    const { withLock } = await import("../../files/lock.ts");
    let started: Promise<Installed> | undefined;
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
    return cp(from, to, { recursive: true, verbatimSymlinks: true }).then(
      () => true,
      () => false,
    );
  }
}
