import type { InspectedFile } from "../archive/manifest/inspector.ts";
import { Readings } from "../archive/readings.ts";
import type { BuildContext } from "../builders/builder.ts";
import type { BuildWarning, Need } from "../store/records/fingerprints.ts";
import type { WarningCode } from "../system/codes.ts";
import { type Problem, ShipError } from "../system/errors.ts";
import type { ZipPackage } from "../workspace/workspace.ts";

/** One look into a package's files: what it has found, and what it has read. */
export class Examination {
  readonly pkg: ZipPackage;
  readonly entries: readonly InspectedFile[];
  readonly needs: Need[] = [];
  readonly warnings: BuildWarning[] = [];
  /** False if this machine lacked a tool. */
  isComplete = true;
  /** Saved once the files have passed. */
  readonly readings: Readings;
  readonly #context: BuildContext;

  constructor(pkg: ZipPackage, entries: readonly InspectedFile[], context: BuildContext) {
    this.pkg = pkg;
    this.entries = entries;
    this.readings = new Readings(pkg.name, `file readings 1 ${JSON.stringify(pkg.target)}`, context);
    this.#context = context;
  }

  /** Throws, unless the package allows the problem's code. */
  refuse(problem: Problem): void {
    if (!this.#context.allows(problem.code)) throw new ShipError(problem);
  }

  warn(code: WarningCode, message: string): void {
    this.warnings.push({ code, message });
  }

  giveUp(code: WarningCode, message: string): void {
    this.isComplete = false;
    this.#context.warnOfCheckout(code, message);
  }
}
