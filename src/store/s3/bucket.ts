import {
  DeleteObjectCommand,
  GetBucketVersioningCommand,
  GetObjectCommand,
  HeadObjectCommand,
  type HeadObjectOutput,
  ListObjectsV2Command,
  ListObjectVersionsCommand,
  PutObjectCommand,
  type PutObjectRequest,
  S3Client,
} from "@aws-sdk/client-s3";
import type { AwsAccess } from "../../aws/access.ts";
import { connectToAws } from "../../aws/client-config.ts";
import { isAccessDenied, nameOf, statusOf, withRetries } from "../../aws/failures.ts";
import { sha256 } from "../../system/hash.ts";
import type { S3StoreSettings } from "../../workspace/workspace.ts";
import { explainS3Failure, notVersioned } from "./failures.ts";

export interface ObjectVersion {
  key: string;
  version: string;
  isDeleteMarker: boolean;
  isLatest: boolean;
  etag: string | undefined;
  size: number;
  modifiedMs: number;
}

export interface Upload {
  key: string;
  body: Buffer;
  contentType: string;
  metadata?: Record<string, string>;
  /** The ETag that the key must have. Without it, the key must not exist. */
  replacing?: string | undefined;
}

export interface Uploaded {
  version: string;
  /** Set when a lifecycle rule will delete the object. */
  expiration: string | undefined;
}

// The first request finds out whether anything answers at all.
export const FIRST_ANSWER_MS = 12_000;
const FIRST_ATTEMPT_MS = 5_500;

export async function createS3Client(settings: AwsAccess): Promise<{ client: S3Client; region: string }> {
  const { config, hasCustomEndpoint } = await connectToAws(settings);
  return { client: new S3Client({ ...config, forcePathStyle: hasCustomEndpoint("s3") }), region: config.region };
}

/** The S3 requests that the store makes: each retried, and its failure explained. */
export class Bucket {
  readonly bucket: string;
  readonly region: string;
  readonly stack: string | undefined;
  readonly #client: S3Client;
  /** What the bucket's policy may demand of every write. */
  readonly #writeSettings: Pick<PutObjectRequest, "ServerSideEncryption" | "SSEKMSKeyId" | "ACL">;
  #isSuspended = false;

  private constructor(settings: S3StoreSettings, client: S3Client, region: string) {
    this.bucket = settings.bucket;
    this.region = region;
    this.stack = settings.stack;
    this.#client = client;
    const { kmsKeyId, encryption = kmsKeyId ? "aws:kms" : undefined, acl } = settings;
    this.#writeSettings = { ServerSideEncryption: encryption, SSEKMSKeyId: kmsKeyId, ACL: acl };
  }

  static async open(settings: S3StoreSettings): Promise<Bucket> {
    const { client, region } = await createS3Client(settings);
    const bucket = new Bucket(settings, client, region);
    await bucket.#requireVersioning();
    return bucket;
  }

  /** With versioning suspended, what is stored keeps its versions and can be read, but nothing can be written. */
  get isSuspended(): boolean {
    return this.#isSuspended;
  }

  /** Every version and delete marker under `prefix`. A key's versions come newest first. */
  async listVersions(prefix: string): Promise<ObjectVersion[]> {
    const found: ObjectVersion[] = [];
    let markers: { KeyMarker?: string; VersionIdMarker?: string } | undefined = {};
    while (markers) {
      const command: ListObjectVersionsCommand = new ListObjectVersionsCommand({
        Bucket: this.bucket,
        Prefix: prefix,
        ...markers,
      });
      const page = await this.#call("s3:ListBucketVersions", prefix, () => this.#client.send(command));
      const add = (entry: NonNullable<typeof page.Versions>[number], isDeleteMarker: boolean): void => {
        found.push({
          key: entry.Key ?? "",
          version: entry.VersionId ?? "null",
          isDeleteMarker,
          isLatest: entry.IsLatest ?? false,
          etag: entry.ETag,
          size: entry.Size ?? 0,
          modifiedMs: entry.LastModified?.getTime() ?? Date.now(),
        });
      };
      for (const entry of page.Versions ?? []) add(entry, false);
      for (const entry of page.DeleteMarkers ?? []) add(entry, true);
      markers = page.IsTruncated
        ? { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker }
        : undefined;
    }
    return found;
  }

  async list(prefix: string): Promise<{ key: string; modifiedMs: number }[]> {
    const found: { key: string; modifiedMs: number }[] = [];
    let token: string | undefined;
    do {
      const command = new ListObjectsV2Command({ Bucket: this.bucket, Prefix: prefix, ContinuationToken: token });
      const page = await this.#call("s3:ListBucket", prefix, () => this.#client.send(command));
      for (const { Key = "", LastModified } of page.Contents ?? []) {
        found.push({ key: Key, modifiedMs: LastModified?.getTime() ?? Date.now() });
      }
      token = page.IsTruncated ? page.NextContinuationToken : undefined;
    } while (token !== undefined);
    return found;
  }

  head(key: string, version?: string): Promise<HeadObjectOutput | undefined> {
    const command = new HeadObjectCommand({
      Bucket: this.bucket,
      Key: key,
      VersionId: version,
      ChecksumMode: "ENABLED",
    });
    const action = version ? "s3:GetObjectVersion" : "s3:GetObject";
    return this.#call(action, key, async () => {
      try {
        return await this.#client.send(command);
      } catch (error) {
        // The reply to a HEAD has no body, so only a GET is told why access is denied.
        const firstByte = { Bucket: this.bucket, Key: key, VersionId: version, Range: "bytes=0-0" };
        if (isAccessDenied(error))
          await (await this.#client.send(new GetObjectCommand(firstByte))).Body?.transformToByteArray();
        return absentIfNotFound(error);
      }
    });
  }

  /** With `hash`, a body that does not have it counts as damaged on the way, and is fetched again. */
  get(key: string, exact?: { version: string; hash?: string }): Promise<{ bytes: Buffer; etag: string } | undefined> {
    return this.#call(exact ? "s3:GetObjectVersion" : "s3:GetObject", key, async () => {
      const command = new GetObjectCommand({ Bucket: this.bucket, Key: key, VersionId: exact?.version });
      const reply = await this.#client.send(command).catch(absentIfNotFound);
      if (reply?.Body === undefined) return undefined;
      const body = await reply.Body.transformToByteArray();
      const bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
      if (exact?.hash && sha256(bytes, "base64") !== exact.hash) throw new Error("the download does not have its hash");
      return { bytes, etag: reply.ETag ?? "" };
    });
  }

  /** Undefined if the condition failed: another writer was first, or our own request was, before a retry. */
  async put({ key, body, contentType, metadata, replacing }: Upload): Promise<Uploaded | undefined> {
    if (this.#isSuspended) throw notVersioned(this.bucket);
    const input = {
      Bucket: this.bucket,
      Key: key,
      Body: body,
      ContentType: contentType,
      Metadata: metadata,
      ChecksumAlgorithm: "SHA256" as const,
      ChecksumSHA256: sha256(body, "base64"),
      ...(replacing === undefined ? { IfNoneMatch: "*" } : { IfMatch: replacing }),
      ...this.#writeSettings,
    };
    const reply = await this.#call("s3:PutObject", key, () =>
      this.#client
        .send(new PutObjectCommand(input))
        .catch((error: unknown) => (statusOf(error) === 412 ? undefined : absentIfNotFound(error))),
    );
    if (reply === undefined) return undefined;
    if (!reply.VersionId || reply.VersionId === "null") throw notVersioned(this.bucket);
    return { version: reply.VersionId, expiration: reply.Expiration };
  }

  async delete(key: string, version: string): Promise<void> {
    if (this.#isSuspended) throw notVersioned(this.bucket);
    const command = new DeleteObjectCommand({ Bucket: this.bucket, Key: key, VersionId: version });
    await this.#call("s3:DeleteObjectVersion", key, () => this.#client.send(command).catch(absentIfNotFound));
  }

  async #requireVersioning(): Promise<void> {
    const deadline = AbortSignal.timeout(FIRST_ANSWER_MS);
    const giveUpAt = Date.now() + FIRST_ANSWER_MS;
    let status: string | undefined;
    try {
      const reply = await withRetries(() => {
        const abortSignal = AbortSignal.timeout(Math.max(1, Math.min(FIRST_ATTEMPT_MS, giveUpAt - Date.now())));
        return this.#client.send(new GetBucketVersioningCommand({ Bucket: this.bucket }), { abortSignal });
      }, deadline);
      status = reply.Status;
    } catch (error) {
      // Not every role may read the bucket's settings; the first upload's reply tells as well.
      if (isAccessDenied(error)) return;
      throw explainS3Failure(error, "s3:GetBucketVersioning", this);
    }
    this.#isSuspended = status === "Suspended";
    if (status !== "Enabled" && !this.#isSuspended) throw notVersioned(this.bucket);
  }

  async #call<T>(action: string, key: string, request: () => Promise<T>): Promise<T> {
    try {
      return await withRetries(request);
    } catch (error) {
      throw explainS3Failure(error, action, this, key);
    }
  }
}

// Only a 404 means "not there". Without s3:ListBucket a missing key is a 403, which stays an error.
function absentIfNotFound(error: unknown): undefined {
  if (statusOf(error) === 404 && nameOf(error) !== "NoSuchBucket") return undefined;
  throw error;
}
