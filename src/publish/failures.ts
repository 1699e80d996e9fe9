import { type Problem, ShipError, toShipError } from "../system/errors.ts";
import { compareText, listSome, quote } from "../system/text.ts";

/** A cause, and the packages that failed of it. */
export interface Failure extends Problem {
  packages: string[];
}

/** One package's failure. */
export class PackageError extends ShipError {
  readonly reason: Problem;

  constructor(name: string, reason: Problem) {
    const { code, message, fix, detail } = reason;
    super({ code, message: `package ${quote(name)}: ${message}`, fix, detail });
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
    const { code, message, fix, detail } = error instanceof PackageError ? error.reason : toShipError(error);
    const key = JSON.stringify([code, message, fix, detail]);
    causes.set(key, { code, message, fix, detail, packages: [...(causes.get(key)?.packages ?? []), name] });
  }
  return [...causes.values()].map((failure) => {
    const { packages, message } = failure;
    return {
      ...failure,
      message: `package${packages.length > 1 ? "s" : ""} ${listSome(packages.map(quote))}: ${message}`,
    };
  });
}
