import type { Manifest } from "../../archive/manifest/manifest.ts";
import { sourceChanged } from "../../archive/package-file.ts";
import type { Zip } from "../../archive/zip/zipper.ts";
import { readIfExists } from "../../files/read.ts";
import type { WarningCode } from "../../system/codes.ts";
import { Budget } from "../../system/concurrency.ts";
import { codeOf, ShipError } from "../../system/errors.ts";
import { sha256 } from "../../system/hash.ts";
import { type Host, warn } from "../../system/progress.ts";
import type { S3StoreSettings } from "../../workspace/workspace.ts";
import { type S3Artifact, type StoredArtifact, type ZipArtifact, zipPath } from "../artifact.ts";
import { takeInventory } from "../inventory.ts";
import {
  type Inventory,
  type KnownVersion,
  type ListedRecord,
  type ListedZip,
  PLANNING_ONLY,
  type RawRecord,
  RECORDS_FOLDER,
  type Store,
} from "../store.ts";
import { Bucket, type ObjectVersion } from "./bucket.ts";
import { notVersioned } from "./failures.ts";

const DIGEST_METADATA = "lambda-ship-digest";
const HASH_METADATA = "lambda-ship-hash";
const BYTES_IN_FLIGHT = 64 * 1024 * 1024;
const MAX_ROUNDS = 5;

export async function openS3Store(settings: S3StoreSettings, host: Host): Promise<Store> {
  const bucket = await Bucket.open(settings);
  if (bucket.isSuspended) {
    const { fix } = notVersioned(bucket.bucket);
    warn(host, "versioning-suspended", `the bucket's versioning is suspended, so it can only be read\n  fix: ${fix}`);
  }
  return new S3Store(bucket, settings.prefix, host);
}

class S3Store implements Store {
  readonly location: string;
  readonly concurrency = 16;
  readonly #bucket: Bucket;
  readonly #prefix: string;
  readonly #host: Host;
  readonly #uploads = new Budget(BYTES_IN_FLIGHT);
  readonly #warned = new Set<string>();

  constructor(bucket: Bucket, prefix: string, host: Host) {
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

  putArtifact(name: string, manifest: Manifest, zip: Zip): Promise<StoredArtifact> {
    return this.#uploads.spend(zip.size, async () => {
      const body = "bytes" in zip ? zip.bytes : readFromCache(zip.path, zip.hash);
      const { assertZipMatches } = await import("../../archive/zip/read-back.ts");
      await assertZipMatches(body, manifest);
      return this.#upload(this.#zipKey(name, manifest.digest), manifest.digest, body, zip.hash);
    });
  }

  async readArtifact(artifact: ZipArtifact): Promise<Buffer> {
    const object = artifact.kind === "s3" ? await this.#bucket.get(artifact.key, artifact) : undefined;
    if (object) return object.bytes;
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
    const objects = (await this.#bucket.listVersions(root)).filter(({ isDeleteMarker }) => !isDeleteMarker);
    return takeInventory(objects.map((object) => ({ ...object, path: object.key.slice(root.length) })));
  }

  hashIfOurs({ name, digest, version }: ListedZip): Promise<string | undefined> {
    return this.#hashIfOurs(this.#zipKey(name, digest), version, digest);
  }

  deleteZip({ name, digest, version }: ListedZip): Promise<void> {
    return this.#bucket.delete(this.#zipKey(name, digest), version);
  }

  async readRecord(path: string): Promise<RawRecord | undefined> {
    const object = await this.#bucket.get(this.#recordKey(path));
    return object && { bytes: object.bytes, tag: object.etag };
  }

  async writeRecord(path: string, content: Buffer, replacing?: string): Promise<boolean> {
    const upload = {
      key: this.#recordKey(path),
      body: content,
      contentType: "application/json",
      replacing,
    };
    return (await this.#bucket.put(upload)) !== undefined;
  }

  async listRecords(folder: string): Promise<ListedRecord[]> {
    const prefix = this.#recordKey(`${folder}/`);
    const objects = await this.#bucket.list(prefix);
    return objects.map(({ key, modifiedMs }) => ({ path: key.slice(prefix.length), modifiedMs }));
  }

  async deleteRecord(path: string): Promise<void> {
    const key = this.#recordKey(path);
    // Oldest first, so that an earlier version never becomes the current one.
    for (const found of (await this.#bucket.listVersions(key)).reverse()) {
      if (found.key === key) await this.#bucket.delete(key, found.version);
    }
  }

  async #upload(key: string, digest: string, body: Buffer, hash: string): Promise<StoredArtifact> {
    const metadata = { [DIGEST_METADATA]: digest, [HASH_METADATA]: hash };
    let replacing: string | undefined;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const uploaded = await this.#bucket.put({ key, body, contentType: "application/zip", metadata, replacing });
      this.#warnOfExpiry(uploaded?.expiration);
      if (uploaded && replacing === undefined) {
        return { ...this.#artifact(key, digest, uploaded.version, hash), size: body.length };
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
    for (const { version, size, isLatest, isDeleteMarker } of versions.toReversed()) {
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
      return { artifact: { ...this.#artifact(key, digest, version, hash), size }, currentEtag };
    }
    return { artifact: undefined, currentEtag };
  }

  async #versionsOf(key: string): Promise<Omit<ObjectVersion, "key" | "modifiedMs">[]> {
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
      return [{ version, etag, size, isLatest: true, isDeleteMarker: false }];
    }
  }

  async #hashIfOurs(key: string, version: string, digest: string): Promise<string | undefined> {
    const head = await this.#bucket.head(key, version);
    const hash = head?.Metadata?.[HASH_METADATA];
    if (head === undefined || hash === undefined || head.Metadata?.[DIGEST_METADATA] !== digest) return undefined;
    this.#warnOfExpiry(head.Expiration);
    if (head.ChecksumSHA256 !== undefined) return head.ChecksumSHA256 === hash ? hash : undefined;
    // A copy keeps our metadata but may lose the checksum. Then only the bytes can tell.
    const object = await this.#bucket.get(key, { version });
    return object && sha256(object.bytes, "base64") === hash ? hash : undefined;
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

function readFromCache(path: string, hash: string): Buffer {
  const bytes = readIfExists(path);
  // Another build in this checkout may have replaced the cached zip.
  if (bytes === undefined || sha256(bytes, "base64") !== hash) throw sourceChanged(path);
  return bytes;
}
