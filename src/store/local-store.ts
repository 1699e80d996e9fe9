import { createHash } from "node:crypto";
import { createReadStream, existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { basename, join } from "node:path";
import { type FileStats, hasSameStats, sourceChanged, statsOf } from "../archive/package-file.ts";
import type { Zip } from "../archive/zip/zipper.ts";
import { ShipError } from "../system/errors.ts";
import { createAtomically, linkAtomically, writeAtomically } from "../system/files/atomic.ts";
import { readChecksummed, writeChecksummed } from "../system/files/checksummed.ts";
import { displayPath, relativePath } from "../system/files/paths.ts";
import { isMissing, readIfExists } from "../system/files/read.ts";
import { sha256 } from "../system/hash.ts";
import { compareText } from "../system/text.ts";
import { type StoredArtifact, type ZipArtifact, zipPath } from "./artifact.ts";
import { takeInventory } from "./inventory.ts";
import {
  type Inventory,
  type ListedRecord,
  type ListedZip,
  PLANNING_ONLY,
  type RawRecord,
  RECORDS_FOLDER,
  type Store,
  type ZipContent,
} from "./store.ts";

/** Kept beside each zip: what it must hash to, and how it looked on disk when it did. */
interface Receipt {
  hash: string;
  /** The name is part of the stored format. */
  stamp: FileStats;
}

/** The store in `.lambda-ship/store`. A zip that is damaged counts as absent, and is made again. */
export class LocalStore implements Store {
  readonly location: string;
  readonly concurrency = Math.max(2, availableParallelism());
  readonly mayWrite: boolean;
  readonly #folder: string;

  constructor(folder: string, mayWrite: boolean) {
    this.mayWrite = mayWrite;
    this.#folder = folder;
    this.location = displayPath(folder);
  }

  async findArtifact(name: string, digest: string): Promise<StoredArtifact | undefined> {
    const path = join(this.#folder, zipPath(name, digest));
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) return undefined;
    const receipt = readChecksummed<Receipt>(receiptPath(path), receiptLabel(digest))?.value;
    if (!receipt || (!hasSameStats(receipt.stamp, stats) && receipt.hash !== (await hashFile(path)))) return undefined;
    return { kind: "local", path, digest, hash: receipt.hash, size: stats.size };
  }

  async zipSize(name: string, digest: string): Promise<number | undefined> {
    return statSync(join(this.#folder, zipPath(name, digest)), { throwIfNoEntry: false })?.size;
  }

  async putArtifact(name: string, { digest }: ZipContent, zip: Zip): Promise<StoredArtifact> {
    const first = await this.findArtifact(name, digest);
    if (first) return first;
    const path = join(this.#folder, zipPath(name, digest));
    if ("bytes" in zip) writeAtomically(path, zip.bytes);
    else linkFromCache(zip.path, path);
    const receipt: Receipt = { hash: zip.hash, stamp: statsOf(statSync(path)) };
    writeChecksummed(receiptPath(path), receiptLabel(digest), receipt);
    return { kind: "local", path, digest, hash: zip.hash, size: zip.size };
  }

  async readArtifact(artifact: ZipArtifact): Promise<Buffer> {
    const bytes = artifact.kind === "local" ? readIfExists(artifact.path) : undefined;
    if (bytes && sha256(bytes, "base64") === artifact.hash) return bytes;
    throw new ShipError({
      code: "artifact-damaged",
      message: `the zip ${artifact.digest} in ${this.location} is missing or does not have its hash`,
      fix: "check out the sources that it came from, and build them for this stack",
    });
  }

  placeholder(name: string, digest: string, hash: string): ZipArtifact {
    return { kind: "local", path: join(this.#folder, PLANNING_ONLY, zipPath(name, digest)), digest, hash };
  }

  async inventory(): Promise<Inventory> {
    return takeInventory(
      this.location,
      listFiles(this.#folder).map((file) => ({ ...file, version: "" })),
    );
  }

  hashIfOurs({ name, digest }: ListedZip): Promise<string> {
    return hashFile(join(this.#folder, zipPath(name, digest)));
  }

  async deleteZips(zips: readonly ListedZip[]): Promise<void> {
    const paths = zips.map(({ name, digest }) => join(this.#folder, zipPath(name, digest)));
    for (const file of paths.flatMap((path) => [path, receiptPath(path)])) rmSync(file, { force: true });
  }

  /** It has neither versions nor uploads. */
  async tidy(): Promise<void> {}

  async readRecord(path: string): Promise<RawRecord | undefined> {
    const bytes = readIfExists(this.#recordPath(path));
    return bytes && { bytes, tag: sha256(bytes) };
  }

  async writeRecord(path: string, content: Buffer, replacing?: string): Promise<boolean> {
    const file = this.#recordPath(path);
    if (replacing === undefined) return createAtomically(file, content);
    const { withLock } = await import("../system/files/lock.ts");
    return withLock(file, async () => {
      if ((await this.readRecord(path))?.tag !== replacing) return false;
      writeAtomically(file, content);
      return true;
    });
  }

  async listRecords(folder: string): Promise<ListedRecord[]> {
    return listFiles(this.#recordPath(folder));
  }

  async deleteRecords(paths: readonly string[]): Promise<void> {
    for (const path of paths) rmSync(this.#recordPath(path), { force: true });
  }

  #recordPath(path: string): string {
    return join(this.#folder, RECORDS_FOLDER, path);
  }
}

function receiptPath(zip: string): string {
  return `${zip}.receipt`;
}

function receiptLabel(digest: string): string {
  return `receipt 1 ${digest}`;
}

function linkFromCache(cached: string, path: string): void {
  try {
    linkAtomically(cached, path);
  } catch (error) {
    // Another build in this checkout may have replaced the cached zip.
    throw isMissing(error) ? sourceChanged(cached) : error;
  }
}

async function hashFile(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) hash.update(chunk);
  return hash.digest("base64");
}

function listFiles(folder: string): (ListedRecord & { size: number })[] {
  if (!existsSync(folder)) return [];
  const files: (ListedRecord & { size: number })[] = [];
  for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
    const path = join(folder, name);
    const stats = basename(name).startsWith(".") ? undefined : statSync(path, { throwIfNoEntry: false });
    if (stats?.isFile()) files.push({ path: relativePath(folder, path), modifiedMs: stats.mtimeMs, size: stats.size });
  }
  return files.sort((a, b) => compareText(a.path, b.path));
}
