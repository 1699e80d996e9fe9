import type { Manifest } from "../archive/manifest/manifest.ts";
import type { Zip } from "../archive/zip/zipper.ts";
import type { StoredArtifact, ZipArtifact } from "./artifact.ts";

export const RECORDS_FOLDER = "_meta/v1";
/** In a folder of records: see records/folder.ts. */
export const INDEX_FILE = "index.br";

/** A manifest; or for a copy of a stored zip, which needs no check, only its digest. */
export type ZipContent = Pick<Manifest, "digest"> & Partial<Pick<Manifest, "entries">>;

/** What a record says of an artifact. If that version is still the oldest, the store need not look at it again. */
export interface KnownVersion {
  version?: string | undefined;
  hash: string;
}

export interface RawRecord {
  bytes: Buffer;
  /** Pass it to `writeRecord` to replace exactly this content. */
  tag: string;
}

export interface ListedRecord {
  /** Relative to the folder that was listed. */
  path: string;
  modifiedMs: number;
  /** As `RawRecord.tag`. The local store's listings have none. */
  tag?: string | undefined;
}

/** One version of a key in our layout. Someone else may have written it. */
export interface ListedZip {
  /** Of the store that has it. */
  location: string;
  name: string;
  digest: string;
  /** "" in the local store. */
  version: string;
  size: number;
  modifiedMs: number;
}

export interface Inventory {
  zips: ListedZip[];
  /** The versions of the record layout that are in use: 1 for `_meta/v1`. */
  formats: Set<number>;
  /** The locations that have records of their own. */
  withRecords: Set<string>;
}

/** Immutable zips, and small records about them. A failure is always an error, never "not there". */
export interface Store {
  /** For messages: `s3://bucket/prefix`, or a folder. */
  readonly location: string;
  /** How many packages are worth working on at once. */
  readonly concurrency: number;
  /** Whether the command writes in any case. A read may then copy a zip to a region that lacks it, or save an index. */
  readonly mayWrite: boolean;
  /** Whether it was opened for a `dev: true` stack. What such a stack has built serves no other kind. */
  readonly isDev?: boolean | undefined;

  /** The oldest surviving zip that we wrote for this digest. */
  findArtifact(name: string, digest: string, known?: KnownVersion): Promise<StoredArtifact | undefined>;
  /** For reports: the zip is not confirmed. */
  zipSize(name: string, digest: string): Promise<number | undefined>;
  /** Stores the zip unless another writer was first. Returns the winner's artifact. */
  putArtifact(
    name: string,
    content: ZipContent,
    zip: Zip,
    onProgress?: (sent: number) => void,
  ): Promise<StoredArtifact>;
  /** The zip's bytes, checked against its hash. */
  readArtifact(artifact: ZipArtifact): Promise<Buffer>;
  /** Where the zip would be, in a form that plans but cannot be applied. */
  placeholder(name: string, digest: string, hash: string): ZipArtifact;

  inventory(): Promise<Inventory>;
  /** The zip's hash, if we wrote it. */
  hashIfOurs(zip: ListedZip): Promise<string | undefined>;
  deleteZips(zips: readonly ListedZip[]): Promise<void>;
  /** After `inventory`: deletes the old versions of caches, and the parts of uploads that began before this time. */
  tidy(startedBeforeMs: number): Promise<void>;

  /** Record paths are relative to `RECORDS_FOLDER`. */
  readRecord(path: string): Promise<RawRecord | undefined>;
  /** Creates the record, or replaces the content tagged `replacing`. False if another writer was first. */
  writeRecord(path: string, content: Buffer, replacing?: string): Promise<boolean>;
  /** Every record below `folder`, sorted by path. */
  listRecords(folder: string): Promise<ListedRecord[]>;
  /** For good: all the versions that the last `inventory` saw, or that this store has written since. */
  deleteRecords(paths: readonly string[]): Promise<void>;
}

/** In the version or file name of an artifact that `Store.placeholder` made up. */
export const PLANNING_ONLY = "lambda-ship-planning-only";
