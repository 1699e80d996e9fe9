import { type Problem, ShipError } from "../../system/errors.ts";
import { compareText, listSome, quote } from "../../system/text.ts";

/** A cause, and the packages that failed of it. */
export interface Failure extends Problem, ErrorOptions {
  packages: string[];
}

/** One package's failure. */
export class PackageError extends ShipError {
  readonly reason: ShipError;

  constructor(name: string, reason: ShipError) {
    const { code, message, fix, detail, cause } = reason;
    super({ code, message: `package ${quote(name)}: ${message}`, fix, detail, cause });
    this.reason = reason;
  }
}

/** Reads as its first failure, for those who expect one error. */
export class BuildError extends ShipError {
  readonly failures: readonly Failure[];
  /** The packages that were not finished because of the failures. */
  readonly stopped: readonly string[];

  /** `errors` is by package name, and not empty. */
  constructor(errors: ReadonlyMap<string, unknown>, stopped: readonly string[]) {
    const failures = groupByCause(errors);
    super(failures[0] as Failure);
    this.failures = failures;
    this.stopped = stopped;
  }
}

function groupByCause(errors: ReadonlyMap<string, unknown>): Failure[] {
  const causes = new Map<string, Failure>();
  for (const [name, error] of [...errors].sort(([a], [b]) => compareText(a, b))) {
    const { code, message, fix, detail, cause } = error instanceof PackageError ? error.reason : ShipError.from(error);
    const key = JSON.stringify([code, message, fix, detail]);
    causes.set(key, { code, message, fix, detail, cause, packages: [...(causes.get(key)?.packages ?? []), name] });
  }
  return [...causes.values()].map((failure) => {
    const { packages, message } = failure;
    return {
      ...failure,
      message: `package${packages.length > 1 ? "s" : ""} ${listSome(packages.map(quote))}: ${message}`,
    };
  });
}
