import { unlessAborted } from "../system/abort.ts";
import { ShipError } from "../system/errors.ts";
import type { Host, ProgressEvent } from "../system/progress.ts";
import { redactUrls } from "../system/secrets.ts";
import { plural } from "../system/text.ts";
import type { Ask } from "./options.ts";

export interface HostOptions {
  onEvent?: ((event: ProgressEvent) => void) | undefined;
  ask?: Ask | undefined;
  /** Warnings are passed on as they come, and end the call at the next point where that is safe. */
  strict?: boolean | undefined;
}

type Warning = Extract<ProgressEvent, { type: "warning" }>;

/** Connects one call to the caller's callbacks. */
export function createHost({ onEvent, ask, strict }: HostOptions): Host {
  const warnings: Warning[] = [];
  const host: Host = {
    notify: (event) => {
      if (strict && event.type === "warning") warnings.push(event);
      onEvent?.(withoutCredentials(event));
    },
  };
  if (ask) host.ask = (question, subject) => unlessAborted(Promise.resolve(ask({ question, subject })));
  if (strict) host.stopIfWarned = () => stopAt(warnings);
  return host;
}

function withoutCredentials(event: ProgressEvent): ProgressEvent {
  if (event.type === "warning") return { ...event, message: redactUrls(event.message) };
  return event.type === "item" ? { ...event, detail: redactUrls(event.detail) } : event;
}

function stopAt(warnings: readonly Warning[]): void {
  if (warnings.length === 0) return;
  const codes = [...new Set(warnings.map(({ code }) => code))].join(", ");
  throw new ShipError({
    code: "strict",
    message: `--strict stops at ${plural(warnings.length, "warning")}`,
    detail: warnings.map(({ code, message }) => `${message}  [${code}]`).join("\n"),
    fix: `fix the cause; or, where it is harmless for a package, give that package allow: [${codes}]`,
  });
}
