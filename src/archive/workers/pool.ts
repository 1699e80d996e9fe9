import { availableParallelism } from "node:os";
import { throwIfAborted, unlessAborted } from "../../system/abort.ts";
import { type FileToCompress, type JobInput, type JobName, type JobOutput, runJob } from "./jobs.ts";
import type { Threads } from "./threads.ts";

/** Rough milliseconds of work: enough to size batches and to tell whether threads are worth starting. */
const COST: Record<JobName, (size: number) => number> = {
  inspect: (size) => 0.02 + size / 1e6,
  compress: (size) => 0.05 + size / 40e3,
  probe: (size) => size / 40e3,
};
const BATCH_COST = 15;
const WORTH_THREADS_COST = 80;
// Such a job is done here sooner than it would get through the queue.
const TRIVIAL_COST = 0.2;

/** Spreads reading and compression over all cores, once there is enough of it to pay for the threads. */
export class WorkerPool {
  #threads: Promise<Threads> | undefined;
  /** How many threads were given a sample to compress; 0 if only this one was. */
  #warmThreads = -1;
  #costSoFar = 0;

  /** Splits `files` into runs that each make one job of a useful size. */
  batch<File extends { size: number }>(name: JobName, files: readonly File[]): File[][] {
    const batches: File[][] = [];
    let batchCost = BATCH_COST;
    for (const file of files) {
      if (batchCost >= BATCH_COST) {
        batches.push([]);
        batchCost = 0;
      }
      const cost = COST[name](file.size);
      batches.at(-1)?.push(file);
      batchCost += cost;
      this.#costSoFar += cost;
    }
    return batches;
  }

  /** Gets ready to compress about `bytes`, for a caller that has to wait until it has them. */
  expect(bytes: number): void {
    const cost = COST.compress(bytes);
    const threads =
      cost < WORTH_THREADS_COST ? 0 : Math.min(availableParallelism(), Math.ceil(cost / WORTH_THREADS_COST));
    this.#costSoFar = Math.max(this.#costSoFar, cost);
    if (threads <= this.#warmThreads) return;
    this.#warmThreads = threads;
    // A failure will be met again by the real work.
    this.#warmUp(threads).catch(() => {});
  }

  async run<Name extends JobName>(name: Name, input: JobInput<Name>): Promise<JobOutput<Name>> {
    throwIfAborted();
    const cost = input.reduce((total, { size }) => total + COST[name](size), 0);
    if (this.#costSoFar < WORTH_THREADS_COST || cost < TRIVIAL_COST) {
      // Whatever is about to start a program or a request goes first, and then runs beside this.
      if (cost >= BATCH_COST) await new Promise((resolve) => setImmediate(resolve));
      return runJob(name, input);
    }
    return (await unlessAborted((await this.#loadThreads()).run(name, input, cost))) as JobOutput<Name>;
  }

  async close(): Promise<void> {
    (await this.#threads)?.close();
  }

  /** V8 optimizes WebAssembly only between calls, so a first large file would take twice as long. */
  async #warmUp(count: number): Promise<unknown> {
    if (count === 0) return runJob("compress", [sample()]);
    const threads = await this.#loadThreads();
    return Promise.all(Array.from({ length: count }, () => threads.run("compress", [sample()], 0)));
  }

  #loadThreads(): Promise<Threads> {
    this.#threads ??= import("./threads.ts").then(({ Threads }) => new Threads());
    return this.#threads;
  }
}

function sample(): FileToCompress {
  const source = Buffer.from(Array.from({ length: 4_000 }, (_, number) => number ** 2).join());
  return { source, size: source.length, sha256: "" };
}
