import { constants } from "node:os";
import type { ShipEvent } from "../index.ts";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Longer than the engine gives a subprocess to end. */
const GIVE_UP_AFTER_MS = 5_000;

/** The one that a shell gives a process that the signal ended. */
export function exitCodeFor(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

/** Turns Ctrl-C and its kin into an abort. Terraform is waited for however long it takes to save its state. */
export class Interrupts {
  readonly #controller = new AbortController();
  readonly #warn: (message: string) => void;
  #terraform: { program: string; pid: number | undefined } | undefined;

  constructor(show: (event: ShipEvent) => void) {
    this.#warn = (message) => show({ type: "warning", code: "interrupted", message });
    for (const signal of STOP_SIGNALS) process.on(signal, () => this.#receive(signal));
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  waitFor(program: string, pid: number | undefined): void {
    this.#terraform = { program, pid };
    this.#warn(`interrupted: waiting for ${program} to stop and save its state`);
  }

  #receive(signal: NodeJS.Signals): void {
    if (this.#terraform) {
      const { program, pid } = this.#terraform;
      this.#warn(`still waiting for ${program}; kill -INT ${pid} ends it at once, and may lose state`);
    } else if (!this.signal.aborted) {
      this.#controller.abort(signal);
      setTimeout(() => this.#terraform ?? process.exit(exitCodeFor(signal)), GIVE_UP_AFTER_MS);
    }
  }
}
