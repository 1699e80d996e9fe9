import type { InspectedFile } from "../archive/manifest/inspector.ts";
import { Readings } from "../archive/readings.ts";
import type { LayerImport } from "../store/records/contents.ts";
import type { BuildWarning, Need } from "../store/records/fingerprints.ts";
import type { ErrorCode, WarningCode } from "../system/codes.ts";
import { type Problem, ShipError } from "../system/errors.ts";
import type { Cache } from "../system/files/cache.ts";
import type { ZipPackage } from "../workspace/workspace.ts";

/** What the checks use of a build. */
export interface StartContext {
  cache: Cache;
  refresh: boolean;
  /** Notes an import that only a layer can satisfy, so that `check` can hold it against the plan's layers. */
  expectInLayer?(wanted: LayerImport): void;
  /** The package's name is added, and a repeated warning is dropped. */
  warn(code: WarningCode, message: string): void;
  /** Like `warn`, for what is true of this disk only, and so is no part of a record. */
  warnOfCheckout(code: WarningCode, message: string): void;
  /** Whether the package lists `code` under `allow`. */
  allows(code: ErrorCode | WarningCode): boolean;
}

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
  readonly #context: StartContext;

  constructor(pkg: ZipPackage, entries: readonly InspectedFile[], context: StartContext) {
    this.pkg = pkg;
    this.entries = entries;
    this.readings = new Readings(pkg.name, `file readings 2 ${JSON.stringify(pkg.target)}`, context);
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
