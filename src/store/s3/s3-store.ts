import type { Zip } from "../../archive/zip/zipper.ts";
import type { WarningCode } from "../../system/codes.ts";
import { Budget } from "../../system/concurrency.ts";
import { codeOf, messageOf, ShipError } from "../../system/errors.ts";
import { sha256 } from "../../system/hash.ts";
import { type Host, warn } from "../../system/progress.ts";
import type { BucketSettings } from "../../workspace/workspace.ts";
import { parseZipPath, type S3Artifact, type StoredArtifact, type ZipArtifact, zipPath } from "../artifact.ts";
import { takeInventory } from "../inventory.ts";
import {
  INDEX_FILE,
  type Inventory,
  type KnownVersion,
  type ListedRecord,
  type ListedZip,
  PLANNING_ONLY,
  type RawRecord,
  RECORDS_FOLDER,
  type Store,
  type ZipContent,
} from "../store.ts";
import { Bucket, MAX_REQUESTS_IN_FLIGHT, type ObjectVersion } from "./bucket.ts";
import { notVersioned } from "./failures.ts";
import { abortUploads } from "./multipart.ts";
import { CRC_METADATA, DIGEST_METADATA, HASH_METADATA, type Put, weightOf, withUpload } from "./zip-upload.ts";

const BYTES_IN_FLIGHT = 64 * 1024 * 1024;
const MAX_ROUNDS = 5;

export async function openS3Store(
  settings: BucketSettings,
  host: Host,
  mayWrite: boolean,
): Promise<Store & { region: string }> {
  const bucket = await Bucket.open(settings);
  if (bucket.isSuspended) {
    const { fix } = notVersioned(bucket.bucket);
    warn(host, "versioning-suspended", `the bucket's versioning is suspended, so it can only be read\n  fix: ${fix}`);
  }
  return new S3Store(bucket, settings.prefix, host, mayWrite);
}

class S3Store implements Store {
  readonly location: string;
  readonly region: string;
  // More than can be in flight, so that the last few packages need no round trips of their own.
  readonly concurrency = 2 * MAX_REQUESTS_IN_FLIGHT;
  readonly mayWrite: boolean;
  readonly #bucket: Bucket;
  readonly #prefix: string;
  readonly #host: Host;
  readonly #uploads = new Budget(BYTES_IN_FLIGHT);
  readonly #expiring = new Set<string>();
  readonly #warned = new Set<string>();
  /** The versions of each record's key, oldest first. Known from `inventory` on. */
  readonly #recordVersions = new Map<string, string[]>();

  constructor(bucket: Bucket, prefix: string, host: Host, mayWrite: boolean) {
    this.region = bucket.region;
    this.mayWrite = mayWrite;
    this.location = `s3://${bucket.bucket}/${prefix}`;
    this.#bucket = bucket;
    this.#prefix = prefix;
    this.#host = host;
  }

  async findArtifact(name: string, digest: string, known?: KnownVersion): Promise<StoredArtifact | undefined> {
    return (await this.#findOriginal(this.#zipKey(name, digest), digest, known)).artifact;
  }

  async zipSize(name: string, digest: string): Promise<number | undefined> {
    return (await this.#versionsOf(this.#zipKey(name, digest))).findLast(({ isDeleteMarker }) => !isDeleteMarker)?.size;
  }

  putArtifact(
    name: string,
    { digest, entries }: ZipContent,
    zip: Zip,
    onProgress?: (sent: number) => void,
  ): Promise<StoredArtifact> {
    const key = this.#zipKey(name, digest);
    return this.#uploads.spend(weightOf(zip), () =>
      withUpload(this.#bucket, { key, digest, zip, entries, onProgress }, (put) => this.#upload(key, digest, zip, put)),
    );
  }

  async readArtifact(artifact: ZipArtifact): Promise<Buffer> {
    const bytes =
      artifact.kind === "s3" && (await this.#bucket.download(artifact.key, artifact.version, artifact.hash));
    if (bytes) return bytes;
    throw new ShipError({
      code: "artifact-missing",
      message: `the zip ${artifact.digest} is no longer in ${this.location}`,
      fix: "check out the sources that it came from, and build them for this stack",
    });
  }

  placeholder(name: string, digest: string, hash: string): ZipArtifact {
    return this.#artifact(this.#zipKey(name, digest), digest, PLANNING_ONLY, hash);
  }

  async inventory(): Promise<Inventory> {
    const root = `${this.#prefix}/`;
    const all = await this.#bucket.listVersions(root);
    this.#recordVersions.clear();
    for (const { key, version } of all.toReversed().sort((a, b) => Number(a.isLatest) - Number(b.isLatest)))
      if (key.startsWith(this.#recordKey(""))) this.#addRecordVersion(key, version);
    const objects = all.filter(({ isDeleteMarker }) => !isDeleteMarker);
    return takeInventory(
      this.location,
      objects.map((object) => ({ ...object, path: object.key.slice(root.length) })),
    );
  }

  hashIfOurs({ name, digest, version }: ListedZip): Promise<string | undefined> {
    return this.#hashIfOurs(this.#zipKey(name, digest), version, digest);
  }

  deleteZips(zips: readonly ListedZip[]): Promise<void> {
    return this.#bucket.delete(zips.map(({ name, digest, version }) => ({ key: this.#zipKey(name, digest), version })));
  }

  async tidy(startedBeforeMs: number): Promise<void> {
    const isCache = (key: string): boolean =>
      key.endsWith(`/${INDEX_FILE}`) || key.startsWith(this.#recordKey("reads/"));
    await this.#bucket.delete(this.#versionsAmong([...this.#recordVersions.keys()].filter(isCache)).older);
    const root = `${this.#prefix}/`;
    const isAbandoned = (key: string, startedMs: number): boolean =>
      startedMs <= startedBeforeMs && parseZipPath(key.slice(root.length)) !== undefined;
    await abortUploads(this.#bucket, root, isAbandoned).catch((error: unknown) => {
      if (codeOf(error) !== "access-denied") throw error;
      this.#warnOnce("uploads-unlisted", `unfinished uploads are left: ${messageOf(error)}; see config/iam/gc.json`);
    });
  }

  async readRecord(path: string): Promise<RawRecord | undefined> {
    const object = await this.#bucket.get(this.#recordKey(path));
    return object && { bytes: object.bytes, tag: object.etag };
  }

  async writeRecord(path: string, content: Buffer, replacing?: string): Promise<boolean> {
    const key = this.#recordKey(path);
    const contentType = path.endsWith(".json") ? "application/json" : "application/octet-stream";
    const uploaded = await this.#bucket.put({ key, body: content, contentType, replacing });
    if (uploaded) this.#addRecordVersion(key, uploaded.version);
    return uploaded !== undefined;
  }

  async listRecords(folder: string): Promise<ListedRecord[]> {
    const prefix = this.#recordKey(`${folder}/`);
    const objects = await this.#bucket.list(prefix);
    return objects.map(({ key, modifiedMs, etag }) => ({ path: key.slice(prefix.length), modifiedMs, tag: etag }));
  }

  async deleteRecords(paths: readonly string[]): Promise<void> {
    const keys = paths.map((path) => this.#recordKey(path));
    const { older, newest } = this.#versionsAmong(keys);
    // In this order, so that an earlier version never becomes the current one.
    await this.#bucket.delete(older);
    await this.#bucket.delete(newest);
    for (const key of keys) this.#recordVersions.delete(key);
  }

  #addRecordVersion(key: string, version: string): void {
    this.#recordVersions.set(key, [...(this.#recordVersions.get(key) ?? []), version]);
  }

  #versionsAmong(keys: readonly string[]): Record<"older" | "newest", { key: string; version: string }[]> {
    const all = keys.map((key) => (this.#recordVersions.get(key) ?? []).map((version) => ({ key, version })));
    return {
      older: all.flatMap((versions) => versions.slice(0, -1)),
      newest: all.flatMap((versions) => versions.slice(-1)),
    };
  }

  async #upload(key: string, digest: string, { hash, size }: Zip, put: Put): Promise<StoredArtifact> {
    let replacing: string | undefined;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const uploaded = await put(replacing);
      this.#warnOfExpiry(uploaded?.expiration);
      if (uploaded && replacing === undefined) {
        return {
          ...this.#artifact(key, digest, uploaded.version, hash),
          size,
          ...(uploaded.expiration && { expires: true }),
        };
      }
      // Someone else's object at our key may have our ETag, so two writers can both replace it. The oldest version
      // wins.
      const { artifact, currentEtag } = await this.#findOriginal(key, digest);
      if (artifact) return artifact;
      replacing = currentEtag;
    }
    throw new ShipError({
      code: "store-conflict",
      message: `something else keeps changing s3://${this.#bucket.bucket}/${key}`,
      fix: "stop whatever else writes to this prefix, and build again",
    });
  }

  async #findOriginal(
    key: string,
    digest: string,
    known?: KnownVersion,
  ): Promise<{ artifact: StoredArtifact | undefined; currentEtag: string | undefined }> {
    const versions = await this.#versionsOf(key);
    const currentEtag = versions.find(({ isLatest }) => isLatest)?.etag;
    for (const { version, size, isLatest, isDeleteMarker, modifiedMs: storedMs } of versions.toReversed()) {
      if (isDeleteMarker || version === "null") continue;
      const hash = known?.version === version ? known.hash : await this.#hashIfOurs(key, version, digest);
      if (hash === undefined) continue;
      if (!isLatest) {
        this.#warnOnce(
          "artifact-overwritten",
          `s3://${this.#bucket.bucket}/${key} was overwritten or deleted by something else; its original version is ` +
            "still used, so keep lifecycle rules from expiring noncurrent versions",
        );
      }
      return {
        artifact: {
          ...this.#artifact(key, digest, version, hash),
          size,
          storedMs,
          ...(this.#expiring.has(version) && { expires: true }),
        },
        currentEtag,
      };
    }
    return { artifact: undefined, currentEtag };
  }

  async #versionsOf(key: string): Promise<Omit<ObjectVersion, "key">[]> {
    try {
      return (await this.#bucket.listVersions(key)).filter((version) => version.key === key);
    } catch (error) {
      if (codeOf(error) !== "access-denied") throw error;
      const current = await this.#bucket.head(key).catch(() => Promise.reject(error));
      this.#warnOnce(
        "versions-unlisted",
        "without s3:ListBucketVersions only current versions are seen, so an overwritten zip is uploaded again",
      );
      if (current === undefined) return [];
      const { VersionId: version = "null", ETag: etag, ContentLength: size = 0 } = current;
      return [
        {
          version,
          etag,
          size,
          modifiedMs: current.LastModified?.getTime() ?? 0,
          isLatest: true,
          isDeleteMarker: false,
        },
      ];
    }
  }

  async #hashIfOurs(key: string, version: string, digest: string): Promise<string | undefined> {
    const head = await this.#bucket.head(key, version);
    const hash = head?.Metadata?.[HASH_METADATA];
    if (head === undefined || hash === undefined || head.Metadata?.[DIGEST_METADATA] !== digest) return undefined;
    this.#warnOfExpiry(head.Expiration);
    if (head.Expiration !== undefined) this.#expiring.add(version);
    if (head.ChecksumSHA256 !== undefined) return head.ChecksumSHA256 === hash ? hash : undefined;
    const crc = head.ChecksumCRC32?.replace(/-\d+$/, "");
    if (crc !== undefined && head.Metadata[CRC_METADATA]?.split(",").includes(crc)) return hash;
    // A copy keeps our metadata but may lose the checksum. Then only the bytes can tell.
    const bytes = await this.#bucket.download(key, version);
    return bytes && sha256(bytes, "base64") === hash ? hash : undefined;
  }

  #warnOfExpiry(expiration: string | undefined): void {
    if (expiration === undefined) return;
    this.#warnOnce(
      "lifecycle-rule",
      `a lifecycle rule will delete artifacts in ${this.location}; exempt the prefix and use lambda-ship gc`,
    );
  }

  #warnOnce(code: WarningCode, message: string): void {
    if (!this.#warned.has(message)) warn(this.#host, code, message);
    this.#warned.add(message);
  }

  #artifact(key: string, digest: string, version: string, hash: string): S3Artifact {
    return { kind: "s3", bucket: this.#bucket.bucket, key, version, digest, hash };
  }

  #zipKey(name: string, digest: string): string {
    return `${this.#prefix}/${zipPath(name, digest)}`;
  }

  #recordKey(path: string): string {
    return `${this.#prefix}/${RECORDS_FOLDER}/${path}`;
  }
}
