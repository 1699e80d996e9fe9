import { createHash } from "node:crypto";
import { join } from "node:path";
import { encodeEach } from "../../system/bytes.ts";
import { currentContext } from "../../system/context.ts";
import { isWithin } from "../../system/files/paths.ts";
import type { Fact } from "../../system/files/witness.ts";
import { oncePer } from "../../system/memo.ts";
import { isSettled } from "../manifest/stat-cache.ts";
import type { DiskFile, PackageFile } from "../package-file.ts";
import type { Listing } from "../scan/walk.ts";
import { stampOf } from "./disk.ts";
import type { LoggedRead, ReadLog, TreeRules } from "./log.ts";

/** A read as JSON data. The answer of a `tree`, or of `names`, has a path and a value for each entry. */
export type Read = Omit<Fact, "kind"> & ({ kind: Fact["kind"] | "file" } | { kind: "tree"; rules: TreeRules });

/** In a tree's answer: a file that is left out by default, and that the user is told of. */
export const LEFT_OUT = "left out";

/** Two reads with one key ask the same. */
export function keyOf(read: Read | LoggedRead): string {
  return `${read.kind} ${read.location}${read.kind === "tree" ? `\0${JSON.stringify(read.rules)}` : ""}`;
}

/** What `log` holds outside `ownFolder`. Where a question was asked twice, the first answer counts. */
export function savedReadsOf(log: ReadLog, ownFolder: string): Read[] {
  const reads = new Map<string, Read>();
  for (const read of log.reads()) {
    const key = keyOf(read);
    if (reads.has(key) || (read.location.startsWith(ownFolder) && isWithin(ownFolder, read.location))) continue;
    reads.set(key, toSaved(read));
  }
  return [...reads.values()];
}

export function toSaved(read: LoggedRead): Read {
  const { kind, location } = read;
  if (kind === "tree") return { kind, location, rules: read.rules, ...describeListing(read.listing) };
  if (kind !== "file") return read;
  return { kind, location, answer: versionOf(read.file), stamp: stampOfFile(read.file) };
}

export function stampOfFile({ content, executable }: PackageFile): string | undefined {
  const stamp = stampOf(content as DiskFile);
  return stamp && `${stamp} ${executable}`;
}

/** Packages share listings. */
const describeListing = oncePer((listing: Listing): Pick<Read, "answer" | "stamp"> => {
  const rows = listing.files.map((file) => `${file.path}\0${versionOf(file)}`);
  return { answer: [...rows, ...otherRowsOf(listing)].join("\0"), stamp: stampOfListing(listing) };
});

export const stampOfListing = oncePer((listing: Listing): string | undefined => {
  const { startedMs } = currentContext();
  const numbers = new Float64Array(listing.files.length * 5);
  let at = 0;
  for (const { executable, content } of listing.files) {
    const { size, mtimeMs, ctimeMs, ino } = content as DiskFile;
    if (!isSettled(ctimeMs, startedMs)) return undefined;
    numbers[at++] = size;
    numbers[at++] = mtimeMs;
    numbers[at++] = ctimeMs;
    numbers[at++] = ino;
    numbers[at++] = Number(executable);
  }
  const hash = createHash("sha256").update(numbers).update(otherRowsOf(listing).join("\0"));
  for (const piece of encodeEach(listing.files, ({ path }) => `${path}\0`)) hash.update(piece);
  return hash.digest("hex");
});

function otherRowsOf({ links, leftOut }: Listing): string[] {
  return [
    ...links.map(({ path, target }) => `${path}\0@${target}`),
    ...leftOut.map(({ path }) => `${path}\0${LEFT_OUT}`),
  ];
}

/** Half of its hash. A file that was listed and never read has only its times to be known by. */
export function versionOf({ content, executable }: PackageFile, { byTimes = false } = {}): string {
  const { summary, size, mtimeMs, ctimeMs } = content as DiskFile;
  return (
    (summary && !byTimes ? summary.sha256.slice(0, 32) : `${size} ${mtimeMs} ${ctimeMs}`) + (executable ? "*" : "")
  );
}

/** The files of a read whose version is no hash. */
export function knownByTimes(read: Read): string[] {
  if (read.kind !== "tree" && read.kind !== "file") return [];
  return [...entriesOf(read)].flatMap(([location, version]) => (/^\d+ \d/.test(version) ? location : []));
}

/** The entries of a read's answer, by location. */
export function entriesOf(read: Read): Map<string, string> {
  if (read.kind !== "tree" && read.kind !== "names") return new Map([[read.location, read.answer]]);
  const skipped = read.kind === "tree" ? read.rules.path.length : 0;
  const cells = read.answer.split("\0");
  const entries = new Map<string, string>();
  for (let at = 0; at + 1 < cells.length; at += 2)
    entries.set(join(read.location, (cells[at] as string).slice(skipped)), cells[at + 1] as string);
  return entries;
}

/** The locations at which two answers to one question differ. */
export function differencesOf(before: Read, after: Read): string[] {
  if (before.answer === after.answer || after.kind === "git") return [];
  const [old, now] = [entriesOf(before), entriesOf(after)];
  return [...new Set([...old.keys(), ...now.keys()])].filter((location) => old.get(location) !== now.get(location));
}

/** The locations for which two lists have other answers to the same question. */
export function changesBetween(before: readonly Read[], after: readonly Read[]): string[] {
  const earlier = new Map(before.map((read) => [keyOf(read), read]));
  const changed = after.flatMap((read) => differencesOf(earlier.get(keyOf(read)) ?? read, read));
  return [...new Set(changed)].sort();
}
