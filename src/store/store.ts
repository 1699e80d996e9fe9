import type { Manifest } from "../archive/manifest/manifest.ts";
import type { Zip } from "../archive/zip/zipper.ts";
import type { StoredArtifact, ZipArtifact } from "./artifact.ts";

export const RECORDS_FOLDER = "_meta/v1";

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
}

/** One version of a key in our layout. Someone else may have written it. */
export interface ListedZip {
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
}

/** Immutable zips, and small records about them. A failure is always an error, never "not there". */
export interface Store {
  /** For messages: `s3://bucket/prefix`, or a folder. */
  readonly location: string;
  /** How many packages are worth working on at once. */
  readonly concurrency: number;

  /** The oldest surviving zip that we wrote for this digest. */
  findArtifact(name: string, digest: string, known?: KnownVersion): Promise<StoredArtifact | undefined>;
  /** For reports: the zip is not confirmed. */
  zipSize(name: string, digest: string): Promise<number | undefined>;
  /** Stores the zip unless another writer was first. Returns the winner's artifact. */
  putArtifact(name: string, manifest: Manifest, zip: Zip): Promise<StoredArtifact>;
  /** The zip's bytes, checked against its hash. */
  readArtifact(artifact: ZipArtifact): Promise<Buffer>;
  /** Where the zip would be, in a form that plans but cannot be applied. */
  placeholder(name: string, digest: string, hash: string): ZipArtifact;

  inventory(): Promise<Inventory>;
  /** The zip's hash, if we wrote it. */
  hashIfOurs(zip: ListedZip): Promise<string | undefined>;
  deleteZip(zip: ListedZip): Promise<void>;

  /** Record paths are relative to `RECORDS_FOLDER`. */
  readRecord(path: string): Promise<RawRecord | undefined>;
  /** Creates the record, or replaces the content tagged `replacing`. False if another writer was first. */
  writeRecord(path: string, content: Buffer, replacing?: string): Promise<boolean>;
  /** Every record below `folder`, sorted by path. */
  listRecords(folder: string): Promise<ListedRecord[]>;
  /** For good: earlier versions too. */
  deleteRecord(path: string): Promise<void>;
}

/** In the version or file name of an artifact that `Store.placeholder` made up. */
export const PLANNING_ONLY = "lambda-ship-planning-only";
