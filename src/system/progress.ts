export type ItemState = "working" | "done" | "failed";

export type ProgressEvent =
  | { type: "step-started"; title: string; items: readonly string[] }
  | { type: "item"; item: string; state: ItemState; detail: string }
  | { type: "step-ended"; succeeded: boolean }
  | { type: "warning"; code: string; message: string }
  /** Text that the user must see before going on, such as a plan. */
  | { type: "text"; text: string };

/** How logic reaches the user. Only `cli/` implements it. */
export interface Host {
  notify(event: ProgressEvent): void;
  /** Asks a yes-or-no question. Absent when there is no terminal to ask at. */
  ask?: (question: string) => Promise<boolean>;
  /** Throws if there has been a warning. Present under `--strict`. */
  stopIfWarned?: () => void;
}

export function warn(host: Host, code: string, message: string): void {
  host.notify({ type: "warning", code, message });
}

export function report(host: Host, item: string, state: ItemState, detail: string): void {
  host.notify({ type: "item", item, state, detail });
}

/** Shows `work` as one branch of the progress tree, with a line for each of `items`. Steps do not nest. */
export async function step<T>(host: Host, title: string, items: readonly string[], work: () => Promise<T>): Promise<T> {
  host.notify({ type: "step-started", title, items });
  let succeeded = false;
  try {
    const result = await work();
    succeeded = true;
    return result;
  } finally {
    host.notify({ type: "step-ended", succeeded });
  }
}
