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
  readonly #waiting: (() => void)[] = [];
  #used = 0;

  constructor(total: number) {
    this.#total = total;
  }

  async spend<T>(weight: number, work: () => Promise<T>): Promise<T> {
    while (this.#used > 0 && this.#used + weight > this.#total) {
      await new Promise<void>((resolve) => this.#waiting.push(resolve));
    }
    this.#used += weight;
    try {
      return await work();
    } finally {
      this.#used -= weight;
      for (const wake of this.#waiting.splice(0)) wake();
    }
  }
}
