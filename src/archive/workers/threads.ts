import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { workingFolder } from "../../system/context.ts";
import { type Problem, ShipError } from "../../system/errors.ts";
import { distFile } from "../../system/files/paths.ts";
import type { JobInput, JobName } from "./jobs.ts";

export interface JobRequest {
  id: number;
  name: JobName;
  input: JobInput<JobName>;
}

export type JobReply = { id: number; output: unknown } | { id: number; problem: Problem };

interface Job extends JobRequest {
  /** Rough milliseconds. */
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

// With jobs waiting, a thread does not idle while this one scans or writes. A long job gets none behind it, since
// another thread may be free first.
const MAX_COST_PER_THREAD = 60;
const SWELLING_COST = 400;

/** A queue of jobs, and up to one thread for each core to take them. */
export class Threads {
  readonly #queue: Job[] = [];
  #threads: Thread[] = [];
  #nextId = 0;

  run(name: JobName, input: JobInput<JobName>, cost: number): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ id: this.#nextId++, name, input, cost, resolve, reject });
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
      thread.worker.ref();
      thread.isSwollen ||= job.cost > SWELLING_COST;
      thread.worker.postMessage({ id: job.id, name: job.name, input: job.input } satisfies JobRequest);
    }
  }

  #freeThread(): Thread | undefined {
    return (
      this.#threads.find(({ running }) => running.size === 0) ??
      (this.#threads.length < availableParallelism() ? this.#startThread() : undefined) ??
      this.#threads.toSorted((a, b) => loadOf(a) - loadOf(b)).find((thread) => loadOf(thread) < MAX_COST_PER_THREAD)
    );
  }

  #startThread(): Thread {
    const worker = new Worker(distFile("worker.js"), { workerData: workingFolder(), execArgv: [] });
    const thread: Thread = { worker, running: new Map(), isSwollen: false };
    thread.worker.on("message", (reply: JobReply) => {
      const job = thread.running.get(reply.id);
      thread.running.delete(reply.id);
      // An idle thread must not keep a script alive that forgot to close its engine.
      if (thread.running.size === 0) worker.unref();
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
