import { Listr, ListrLogger, type ListrTask, ProcessOutput } from "listr2";
import type { ShipEvent, TrafficEvent } from "../index.ts";
import { formatBar } from "./format/shift.ts";
import { showPlainly } from "./plain-progress.ts";
import { printable, printProgress } from "./terminal.ts";

// A tree taller than the terminal cannot be redrawn; past this, a step shows a count and what is under way.
const SPARE_ROWS = 6;

/** Draws on stderr, and leaves the streams and the cursor alone, so that Ctrl-C has nothing to restore. */
class OnStderr extends ProcessOutput {
  constructor() {
    super(process.stderr, process.stderr);
  }

  override hijack(): void {}

  override release(): void {}
}

/** One line of the tree: a promise that listr2 waits for, and a title that changes until then. */
class Line {
  readonly task: ListrTask;
  #title: string;
  #shown: { title: string } | undefined;
  #settle: (succeeded: boolean) => void = () => {};

  constructor(title: string) {
    this.#title = title;
    const outcome = new Promise<boolean>((resolve) => {
      this.#settle = resolve;
    });
    this.task = {
      title,
      task: async (_context, shown) => {
        this.#shown = shown;
        shown.title = this.#title;
        if (!(await outcome)) throw new Error(this.#title);
      },
    };
  }

  set title(title: string) {
    this.#title = title;
    if (this.#shown) this.#shown.title = title;
  }

  settle(succeeded: boolean): void {
    this.#settle(succeeded);
  }
}

/** A step and its items. */
class Branch {
  readonly #title: string;
  readonly #lines = new Map<string, Line>();
  readonly #summary: Line;
  readonly #total: number;
  readonly #finished = new Set<string>();

  constructor(title: string, items: readonly string[]) {
    this.#title = printable(title);
    this.#summary = new Line(this.#title);
    this.#total = items.length;
    if (items.length > (process.stderr.rows || 24) - SPARE_ROWS) return;
    for (const item of items) this.#lines.set(item, new Line(printable(item)));
  }

  update(item: string, state: Extract<ShipEvent, { type: "item" }>["state"], detail: string): void {
    const text = printable(detail === "" ? item : `${item}: ${detail}`);
    const line = this.#lines.get(item);
    if (state !== "working") this.#finished.add(item);
    if (line === undefined) {
      this.#summary.title = `${this.#title} ${this.#total > 0 ? `${this.#finished.size}/${this.#total}  ` : ""}${text}`;
      return;
    }
    line.title = text;
    if (state !== "working") line.settle(state === "done");
  }

  end(succeeded: boolean): void {
    this.#summary.title = this.#total > 0 ? `${this.#title} ${this.#finished.size}/${this.#total}` : this.#title;
    for (const [item, line] of this.#lines) {
      // A line without a title is not drawn. The error names the stopped items.
      if (!succeeded && !this.#finished.has(item)) line.title = "";
      line.settle(succeeded);
    }
    this.#summary.settle(succeeded);
  }

  async render(): Promise<void> {
    const lines = [...this.#lines.values()].map(({ task }) => task);
    const parent: ListrTask = {
      title: this.#title,
      task: (_context, shown) => shown.newListr(lines, { concurrent: true, exitOnError: false }),
    };
    const logger = new ListrLogger({ useIcons: true, processOutput: new OnStderr() });
    await new Listr([lines.length > 0 ? parent : this.#summary.task], {
      exitOnError: false,
      // Commands decide for themselves what Ctrl-C means.
      registerSignalListeners: false,
      forceTTY: true,
      rendererOptions: { logger, collapseSubtasks: false, collapseErrors: true, showErrorMessage: false },
    }).run();
  }
}

/** Progress for a terminal: a listr2 tree that grows by one branch for each step. */
export class TreeProgress {
  #branch: Branch | undefined;
  /** Settles when everything so far is on the screen. */
  #drawn: Promise<void> = Promise.resolve();

  notify(event: ShipEvent | TrafficEvent): void {
    if (event.type === "step-started") {
      const branch = new Branch(event.title, event.items);
      this.#branch = branch;
      this.#drawn = this.#drawn.then(() => branch.render());
    } else if (event.type === "item") {
      this.#branch?.update(event.item, event.state, "traffic" in event ? formatBar(event.traffic) : event.detail);
    } else if (event.type === "step-ended") {
      this.#branch?.end(event.succeeded);
      this.#branch = undefined;
    } else {
      this.#drawn = this.#drawn.then(() => showPlainly(event, printProgress));
    }
  }

  flush(): Promise<void> {
    return this.#drawn;
  }
}
