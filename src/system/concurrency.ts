/**
 * Maps with at most `limit` calls under way. After a failure no further call starts, and the first error is thrown
 * once the running ones have ended, so nothing is still writing when the caller hears of it.
 */
export async function mapConcurrently<T, R>(
  items: readonly T[],
  limit: number,
  map: (item: T) => Promise<R>,
): Promise<R[]> {
  const results = new Array<R>(items.length);
  const errors: unknown[] = [];
  const queue = items.entries();
  const drain = async (): Promise<void> => {
    for (const [index, item] of queue) {
      if (errors.length > 0) return;
      try {
        results[index] = await map(item);
      } catch (error) {
        errors.push(error);
      }
    }
  };
  await Promise.all(Array.from({ length: Math.min(limit, items.length) }, drain));
  if (errors.length > 0) throw errors[0];
  return results;
}

/** Admits work while its total weight fits the budget. Work that alone exceeds the budget runs alone. */
export class Budget {
  readonly #total: number;
  readonly #waiting: { weight: number; admit(release: () => void): void }[] = [];
  #used = 0;

  constructor(total: number) {
    this.#total = total;
  }

  async spend<T>(weight: number, work: () => Promise<T>): Promise<T> {
    const release = this.#fits(weight) ? this.#take(weight) : await this.acquire(weight);
    try {
      return await work();
    } finally {
      release();
    }
  }

  /** Resolves to the function that gives the weight back. First come, first served. */
  async acquire(weight: number): Promise<() => void> {
    return this.#fits(weight) ? this.#take(weight) : new Promise((admit) => this.#waiting.push({ weight, admit }));
  }

  #fits(weight: number, waiting = this.#waiting.length): boolean {
    return waiting === 0 && (this.#used === 0 || this.#used + weight <= this.#total);
  }

  #take(weight: number): () => void {
    this.#used += weight;
    return () => {
      this.#used -= weight;
      for (let [next] = this.#waiting; next && this.#fits(next.weight, 0); [next] = this.#waiting) {
        this.#waiting.shift();
        next.admit(this.#take(next.weight));
      }
    };
  }
}

/** Lets callers go on one at a time, each as far as it gets without waiting, with a round of the event loop between. */
export class Stagger {
  #last: Promise<void> = Promise.resolve();

  wait(): Promise<void> {
    this.#last = this.#last.then(() => new Promise((resolve) => setImmediate(resolve)));
    return this.#last;
  }
}
