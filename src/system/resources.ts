export interface Closable {
  close(): void | Promise<void>;
}

/** What an engine keeps warm between calls: connections and threads. */
export class Resources {
  readonly #shared = new Map<string, Promise<Closable>>();
  readonly #idle = new Map<string, Closable[]>();

  /** One value for every call that asks for `key`. If it cannot be made, the next call tries again. */
  share<T extends Closable>(key: string, create: () => Promise<T>): Promise<T> {
    if (!this.#shared.has(key)) {
      const created = create();
      created.catch(() => this.#shared.delete(key));
      this.#shared.set(key, created);
    }
    return this.#shared.get(key) as Promise<T>;
  }

  /** Lends `work` a value that no other call is using. If `work` fails the value is closed, as it may still be busy. */
  async borrow<T extends Closable, Result>(
    key: string,
    create: () => T,
    work: (value: T) => Promise<Result>,
  ): Promise<Result> {
    const value = (this.#idle.get(key)?.pop() as T | undefined) ?? create();
    try {
      const result = await work(value);
      this.#idle.set(key, [...(this.#idle.get(key) ?? []), value]);
      return result;
    } catch (error) {
      await value.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    const all = [...this.#shared.values(), ...[...this.#idle.values()].flat()];
    this.#shared.clear();
    this.#idle.clear();
    await Promise.allSettled(all.map(async (value) => (await value).close()));
  }
}
