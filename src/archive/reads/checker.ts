import { statSync } from "node:fs";
import { isFile, realPathOf, stampOfPath, typeOf, writtenAt } from "../../system/files/lookup.ts";
import { sha256 } from "../../system/hash.ts";
import { oncePer, remember } from "../../system/memo.ts";
import type { Inspector } from "../manifest/inspector.ts";
import type { DiskFile, PackageFile } from "../package-file.ts";
import type { Scanner } from "../scan/scanner.ts";
import { listFolder, namesOf, readBytes, stampOf } from "./disk.ts";
import { differencesOf, entriesOf, type Read, stampOfFile, stampOfListing, toSaved, versionOf } from "./saved.ts";

const ANSWERS = {
  type: typeOf,
  real: realPathOf,
  time: writtenAt,
  git: stampOfPath,
  names: (location: string): string => namesOf(listFolder(location)),
};

/** Asks saved reads again. It knows no builder. */
export class ReadChecker {
  readonly #scanner: Scanner;
  readonly #inspector: Inspector;
  /** Packages share many reads. By the scanner's generation. */
  readonly #untouched = oncePer((_generation: object) => new Map<Read, boolean>());

  constructor(scanner: Scanner, inspector: Inspector) {
    this.#scanner = scanner;
    this.#inspector = inspector;
  }

  /** Whether the answer is certainly the same. It opens no file, so one that was only saved again counts as touched. */
  isUntouched(read: Read): boolean {
    return remember(this.#untouched(this.#scanner.generation), read, () => {
      try {
        const { kind, location } = read;
        if (kind !== "tree" && kind !== "file" && kind !== "bytes") return ANSWERS[kind](location) === read.answer;
        return read.stamp !== undefined && read.stamp === this.#stampNow(read);
      } catch {
        return false;
      }
    });
  }

  /** The reads with today's answers, and the locations whose content differs. */
  async askAgain(reads: readonly Read[]): Promise<{ reads: Read[]; changed: string[] }> {
    const result = { reads: [] as Read[], changed: new Set<string>() };
    for (const read of reads) {
      // What cannot be read any longer has changed, and the next build explains it.
      const gone = (): Read => ({ ...read, answer: "", stamp: undefined });
      const now = read.kind === "git" || this.isUntouched(read) ? read : await this.#ask(read).catch(gone);
      result.reads.push(now);
      for (const location of differencesOf(read, now)) result.changed.add(location);
    }
    return { reads: result.reads, changed: [...result.changed].sort() };
  }

  #stampNow(read: Read): string | undefined {
    if (read.kind === "tree") return stampOfListing(this.#scanner.list(read.location, read.rules));
    return read.kind === "file" ? stampOfFile(this.#scanner.fileAt(read.location)) : stampOf(statSync(read.location));
  }

  async #ask(read: Read): Promise<Read> {
    const { kind, location } = read;
    if (kind === "tree") {
      const listing = this.#scanner.list(location, read.rules);
      await this.#hashAsBefore(listing.files, read);
      return toSaved({ kind, location, rules: read.rules, listing });
    }
    if (kind === "file") {
      const file = this.#scanner.fileAt(location);
      await this.#hashAsBefore([file], read);
      return toSaved({ kind, location, file });
    }
    if (kind !== "bytes") return { kind, location, answer: ANSWERS[kind](location) };
    return { kind, location, answer: isFile(location) ? sha256(readBytes(location)) : "" };
  }

  /** Passes over the files that were known by their times, and still have them. */
  #hashAsBefore(files: readonly PackageFile[], read: Read): Promise<void> {
    const before = entriesOf(read);
    return this.#inspector.inspect(
      files.filter((file) => before.get((file.content as DiskFile).location) !== versionOf(file, { byTimes: true })),
    );
  }
}
