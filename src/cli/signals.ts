import { constants } from "node:os";
import type { ShipEvent } from "../index.ts";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Longer than the engine gives a subprocess to end. */
const GIVE_UP_AFTER_MS = 5_000;

/** The one that a shell gives a process that the signal ended. */
export function exitCodeFor(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

/** Turns Ctrl-C and its kin into an abort. Terraform is waited for until it has saved its state, and a shift until it is back. */
export class Interrupts {
  readonly #controller = new AbortController();
  readonly #warn: (message: string) => void;
  /** What to say to another signal, while there is something to wait for. */
  #reminder: string | undefined;

  constructor(show: (event: ShipEvent) => void) {
    this.#warn = (message) => show({ type: "warning", code: "interrupted", message });
    for (const signal of STOP_SIGNALS) process.on(signal, () => this.#receive(signal));
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  waitFor(program: string, pid: number | undefined): void {
    const isShift = program === "shift";
    this.#reminder = isShift
      ? "still taking the aliases back"
      : `still waiting for ${program}; kill -INT ${pid} ends it at once, and may lose state`;
    this.#warn(
      `interrupted: ${isShift ? "taking the aliases back" : `waiting for ${program} to stop and save its state`}`,
    );
  }

  #receive(signal: NodeJS.Signals): void {
    if (this.#reminder) {
      this.#warn(this.#reminder);
    } else if (!this.signal.aborted) {
      this.#controller.abort(signal);
      setTimeout(() => this.#reminder ?? process.exit(exitCodeFor(signal)), GIVE_UP_AFTER_MS);
    }
  }
}
