import { join } from "node:path";
import { readChecksummed, writeCache } from "../system/files/checksummed.ts";

/** What was made of a package's files, by their content, so that its next build reads only those that changed. */
export class Readings {
  readonly #cache: [path: string, label: string];
  readonly #maySave: boolean;
  readonly #earlier: Record<string, unknown>;
  readonly #read: Record<string, unknown> = {};

  /** `name` is that of a file in the cache. `label` says what is read, and holds all else that the results depend on. */
  constructor(name: string, label: string, { cacheDir, writesNothing }: { cacheDir: string; writesNothing: boolean }) {
    this.#cache = [join(cacheDir, "file-readings", name), label];
    this.#maySave = !writesNothing;
    this.#earlier = readChecksummed<Record<string, unknown>>(...this.#cache)?.value ?? {};
  }

  /** `read` gives JSON data. */
  async of<T>({ sha256 }: { sha256: string }, read: () => T | Promise<T>): Promise<T> {
    this.#read[sha256] ??= this.#earlier[sha256] ?? (await read());
    return this.#read[sha256] as T;
  }

  /** One file is not worth keeping: it is the one that the next change is in. */
  save(): void {
    const hashes = Object.keys(this.#read);
    if (this.#maySave && hashes.length > 1 && hashes.some((hash) => !(hash in this.#earlier)))
      writeCache(...this.#cache, this.#read);
  }
}
