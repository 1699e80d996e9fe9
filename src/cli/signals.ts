import { constants } from "node:os";
import { printWarning } from "./terminal.ts";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Longer than the engine gives a subprocess to end. */
const GIVE_UP_AFTER_MS = 5_000;

/** Turns Ctrl-C and its kin into an abort. Terraform is waited for however long it takes to save its state. */
export class Interrupts {
  readonly #controller = new AbortController();
  #terraform: { program: string; pid: number | undefined } | undefined;

  constructor() {
    for (const signal of STOP_SIGNALS) process.on(signal, () => this.#receive(signal));
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** The one that a shell gives a process that the signal ended. */
  get exitCode(): number {
    return 128 + constants.signals[this.signal.reason as NodeJS.Signals];
  }

  waitFor(program: string, pid: number | undefined): void {
    this.#terraform = { program, pid };
  }

  #receive(signal: NodeJS.Signals): void {
    if (this.#terraform) {
      const { program, pid } = this.#terraform;
      printWarning("interrupted", `still waiting for ${program}; kill -INT ${pid} ends it at once, and may lose state`);
    } else if (!this.signal.aborted) {
      this.#controller.abort(signal);
      setTimeout(() => this.#terraform ?? process.exit(this.exitCode), GIVE_UP_AFTER_MS);
    }
  }
}
