import { availableParallelism } from "node:os";
import { setFlagsFromString } from "node:v8";
import { Worker } from "node:worker_threads";
import { type Problem, ShipError } from "../system/errors.ts";
import { distFile } from "../system/files.ts";
import { type JobInput, type JobName, type JobOutput, runJob } from "./jobs.ts";

export interface JobRequest {
  id: number;
  name: JobName;
  input: JobInput<JobName>;
}

export type JobReply = { id: number; output: unknown } | { id: number; problem: Problem };

interface Job extends JobRequest {
  cost: number;
  resolve(output: unknown): void;
  reject(error: unknown): void;
}

interface Thread {
  worker: Worker;
  running: Map<number, Job>;
  /** Whether it has compressed a large file. WebAssembly never gives memory back. */
  isSwollen: boolean;
}

/** Rough milliseconds of work: enough to size batches and to tell whether threads are worth starting. */
const COST: Record<JobName, (size: number) => number> = {
  inspect: (size) => 0.02 + size / 1e6,
  compress: (size) => 0.05 + size / 40e3,
};
const BATCH_COST = 15;
const WORTH_THREADS_COST = 120;
// With jobs waiting, a thread does not idle while this one scans or writes. A long job gets none behind it, since
// another thread may be free first.
const MOST_COST_PER_THREAD = 60;
const SWELLING_COST = COST.compress(16e6);

/** Spreads reading and compression over all cores, once there is enough of it to pay for the threads. */
export class WorkerPool {
  #threads: Thread[] = [];
  readonly #queue: Job[] = [];
  #costSoFar = 0;
  #nextId = 0;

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

  run<Name extends JobName>(name: Name, input: JobInput<Name>): Promise<JobOutput<Name>> {
    if (this.#costSoFar < WORTH_THREADS_COST) return runJob(name, input);
    return new Promise((resolve, reject) => {
      const cost = input.reduce((total, { size }) => total + COST[name](size), 0);
      this.#queue.push({ id: this.#nextId++, name, input, cost, resolve: resolve as Job["resolve"], reject });
      this.#dispatch();
    });
  }

  close(): void {
    this.#queue.length = 0;
    for (const thread of this.#threads) this.#retire(thread);
  }

  #dispatch(): void {
    while (this.#queue.length > 0) {
      const thread = this.#freeThread();
      if (thread === undefined) return;
      const job = this.#queue.shift() as Job;
      thread.running.set(job.id, job);
      thread.isSwollen ||= job.cost > SWELLING_COST;
      thread.worker.postMessage({ id: job.id, name: job.name, input: job.input } satisfies JobRequest);
    }
  }

  #freeThread(): Thread | undefined {
    return (
      this.#threads.find(({ running }) => running.size === 0) ??
      (this.#threads.length < availableParallelism() ? this.#startThread() : undefined) ??
      this.#threads.toSorted((a, b) => loadOf(a) - loadOf(b)).find((thread) => loadOf(thread) < MOST_COST_PER_THREAD)
    );
  }

  #startThread(): Thread {
    // V8 cannot optimise WebAssembly in the middle of a call, and a thread's first call is its largest file.
    setFlagsFromString("--no-liftoff");
    const thread: Thread = { worker: new Worker(distFile("worker.js")), running: new Map(), isSwollen: false };
    thread.worker.on("message", (reply: JobReply) => {
      const job = thread.running.get(reply.id);
      thread.running.delete(reply.id);
      this.#dispatch();
      if (thread.isSwollen && thread.running.size === 0) this.#retire(thread);
      if ("problem" in reply) job?.reject(new ShipError(reply.problem));
      else job?.resolve(reply.output);
    });
    thread.worker.on("error", (error) => {
      this.#retire(thread);
      for (const job of [...thread.running.values(), ...this.#queue.splice(0)]) job.reject(error);
    });
    this.#threads.push(thread);
    return thread;
  }

  #retire(thread: Thread): void {
    this.#threads = this.#threads.filter((other) => other !== thread);
    void thread.worker.terminate();
  }
}

function loadOf({ running }: Thread): number {
  return [...running.values()].reduce((total, { cost }) => total + cost, 0);
}
