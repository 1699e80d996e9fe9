import type { Cache } from "../system/files/cache.ts";

/** What was made of a package's files, by their content, so that its next build reads only those that changed. */
export class Readings {
  readonly #cache: Cache;
  readonly #entry: [entry: string, label: string];
  readonly #earlier: Record<string, unknown>;
  readonly #read: Record<string, unknown> = {};

  /** `name` is that of a file in the cache. `label` says what is read, and holds all else that the results depend on. */
  constructor(name: string, label: string, { cache }: { cache: Cache }) {
    this.#cache = cache;
    this.#entry = [`file-readings/${name}`, label];
    this.#earlier = cache.read<Record<string, unknown>>(...this.#entry)?.value ?? {};
  }

  /** `read` gives JSON data. */
  async of<T>({ sha256 }: { sha256: string }, read: () => T | Promise<T>): Promise<T> {
    this.#read[sha256] ??= this.#earlier[sha256] ?? (await read());
    return this.#read[sha256] as T;
  }

  /** One file is not worth keeping: it is the one that the next change is in. */
  save(): void {
    const hashes = Object.keys(this.#read);
    if (hashes.length > 1 && hashes.some((hash) => !(hash in this.#earlier)))
      this.#cache.write(...this.#entry, this.#read);
  }
}
