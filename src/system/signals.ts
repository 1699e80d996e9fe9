import { constants } from "node:os";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

type Handler = (signal: NodeJS.Signals) => void;

const handlers: Handler[] = [];

export function exitCodeFor(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

function exit(signal: NodeJS.Signals): void {
  process.exit(exitCodeFor(signal));
}

function dispatch(signal: NodeJS.Signals): void {
  (handlers.find((handler) => handler !== exit) ?? exit)(signal);
}

/**
 * Takes over the signals that ask this process to stop, until the returned function is called. Without a handler of
 * anyone's they end it through `process.exit`, so that exit handlers clean up, which a signal's default would skip.
 */
export function trapStopSignals(handler: Handler = exit): () => void {
  if (handlers.length === 0) for (const signal of STOP_SIGNALS) process.on(signal, dispatch);
  handlers.push(handler);
  return () => {
    handlers.splice(handlers.indexOf(handler), 1);
    if (handlers.length === 0) for (const signal of STOP_SIGNALS) process.off(signal, dispatch);
  };
}
