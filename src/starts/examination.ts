import { join } from "node:path";
import type { InspectedFile } from "../archive/manifest/inspector.ts";
import type { BuildContext } from "../builders/builder.ts";
import { readChecksummed, writeCache } from "../files/checksummed.ts";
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
  readonly #context: BuildContext;
  readonly #cache: [path: string, label: string];
  readonly #earlier: Record<string, unknown>;
  readonly #read: Record<string, unknown> = {};

  constructor(pkg: ZipPackage, entries: readonly InspectedFile[], context: BuildContext) {
    this.pkg = pkg;
    this.entries = entries;
    this.#context = context;
    this.#cache = [join(context.cacheDir, "file-readings", pkg.name), `file readings 1 ${JSON.stringify(pkg.target)}`];
    this.#earlier = readChecksummed<Record<string, unknown>>(...this.#cache)?.value ?? {};
  }

  /** What `read` makes of the file, unless the package's last build had the same content. */
  async readOnce<T>({ sha256 }: InspectedFile, read: () => Promise<T>): Promise<T> {
    this.#read[sha256] ??= this.#earlier[sha256] ?? (await read());
    return this.#read[sha256] as T;
  }

  /** Call once the files have passed. The only file that was read is the one that the next change is in. */
  saveReadings(): void {
    if (!this.#context.writesNothing && Object.keys(this.#read).length > 1) writeCache(...this.#cache, this.#read);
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
