import type { ErrorCode } from "./codes.ts";
import { redactUrls } from "./secrets.ts";

export interface Problem {
  /** Stable: scripts match on it. */
  code: ErrorCode;
  message: string;
  fix: string;
  /** Background or a tool's output, shown between the message and the fix. */
  detail?: string | undefined;
}

/** A failure that the user can act on. Anything else that reaches the engine is a bug. */
export class ShipError extends Error implements Problem {
  readonly code: ErrorCode;
  readonly fix: string;
  readonly detail: string | undefined;

  constructor({ code, message, fix, detail, cause }: Problem & ErrorOptions) {
    super(redactUrls(message), cause === undefined ? undefined : { cause });
    this.name = "ShipError";
    this.code = code;
    this.fix = fix;
    this.detail = detail ? redactUrls(detail).trimEnd() : undefined;
  }

  /** Gives any thrown value a code and a fix. */
  static from(error: unknown): ShipError {
    return error instanceof ShipError ? error : explain(error);
  }
}

/** The `code` of a system error (`ENOENT`) or of a ShipError. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === "string" ? code : undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const FILE_SYSTEM_FIXES: Readonly<Record<string, string>> = {
  EACCES: "give this user access to the path, or exclude it from the package",
  EPERM: "give this user access to the path, or exclude it from the package",
  ENOSPC: "free some disk space and run the command again; .lambda-ship/cache is safe to delete",
  EDQUOT: "free some disk space and run the command again; .lambda-ship/cache is safe to delete",
  EFBIG: "raise the file-size limit with ulimit -f",
  EROFS: "run from a writable checkout",
  EMFILE: "raise the open-file limit with ulimit -n",
};

function explain(error: unknown): ShipError {
  const code = codeOf(error);
  if (code !== undefined && /^E[A-Z]+$/.test(code)) {
    return new ShipError({
      code: code === "ENOSPC" || code === "EDQUOT" ? "disk-full" : "file-system",
      message: messageOf(error),
      fix: FILE_SYSTEM_FIXES[code] ?? "check that path and run the command again",
      cause: error,
    });
  }
  // V8 reserves about 10 GB of addresses for each WebAssembly memory, and uses few of them.
  if (/WebAssembly.*(out of|allocate|unable to grow).*memory/i.test(messageOf(error))) {
    return new ShipError({
      code: "memory-limit",
      message: "WebAssembly cannot reserve its memory, as happens under a limit on virtual memory (ulimit -v)",
      fix: "set NODE_OPTIONS=--disable-wasm-trap-handler, or lift the limit with ulimit -v unlimited",
      cause: error,
    });
  }
  return new ShipError({
    code: "internal",
    message: `unexpected failure: ${messageOf(error)}`,
    fix: "this is a bug in lambda-ship: run again with LAMBDA_SHIP_DEBUG=1 and report the output",
    cause: error,
  });
}
