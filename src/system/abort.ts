import { currentContext, withContext } from "./context.ts";
import { ShipError } from "./errors.ts";

export function abortError(): ShipError {
  return new ShipError({
    code: "aborted",
    message: "the command was aborted",
    fix: "run it again: no file was left half written",
    cause: currentContext().signal.reason,
  });
}

export function isAborted(): boolean {
  return currentContext().signal.aborted;
}

export function throwIfAborted(): void {
  if (isAborted()) throw abortError();
}

/** Calls `listener` when the running call is aborted, until the returned function is called. */
export function onAbort(listener: () => void): () => void {
  const context = currentContext();
  const inContext = (): void => withContext(context, listener);
  if (context.signal.aborted) listener();
  else context.signal.addEventListener("abort", inContext, { once: true });
  return () => context.signal.removeEventListener("abort", inContext);
}

/** Stops waiting for `work` on an abort. Only for work that is harmless to leave running. */
export function unlessAborted<T>(work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(() => reject(abortError()));
    work.then(resolve, reject).finally(stopListening);
  });
}

/** For clean-up that must happen after an abort, such as recording that a deployment was interrupted. */
export function despiteAbort<T>(work: () => T): T {
  return withContext({ ...currentContext(), signal: new AbortController().signal }, work);
}

export function sleep(ms: number): Promise<void> {
  let timer: NodeJS.Timeout;
  const waited = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  return unlessAborted(waited).finally(() => clearTimeout(timer));
}
