import type { RuleId, WarningCode } from "./codes.ts";

export type ItemState = "working" | "done" | "failed";

export type ProgressEvent =
  | { type: "step-started"; title: string; items: readonly string[] }
  | { type: "item"; item: string; state: ItemState; detail: string }
  | { type: "step-ended"; succeeded: boolean }
  | { type: "warning"; code: WarningCode | RuleId | "old-code"; message: string }
  /** After an abort: Terraform was asked to stop, and the call waits while it saves its state. */
  | { type: "stopping"; program: string; pid: number | undefined }
  /** Text that the user must see before going on, such as a plan. */
  | { type: "text"; text: string };

/** How logic reaches the user. The engine passes it on to the caller's `onEvent` and `ask`. */
export interface Host {
  notify(event: ProgressEvent): void;
  /** Asks a yes-or-no question about what `subject` describes. Absent when there is nobody to ask. */
  ask?: (question: string, subject: string) => Promise<boolean>;
  /** Throws if there has been a warning. Present under `--strict`. */
  stopIfWarned?: () => void;
}

export function warn(host: Host, code: WarningCode | RuleId | "old-code", message: string): void {
  host.notify({ type: "warning", code, message });
}

/** For what is worth knowing and needs no action. Unlike a warning, it does not fail `--strict`. */
export function note(host: Host, message: string): void {
  host.notify({ type: "text", text: `note: ${message}` });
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
