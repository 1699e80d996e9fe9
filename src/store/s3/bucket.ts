import {
  DeleteObjectsCommand,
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
import { throwIfAborted } from "../../system/abort.ts";
import { Budget } from "../../system/concurrency.ts";
import { currentContext } from "../../system/context.ts";
import { sha256 } from "../../system/hash.ts";
import type { BucketSettings } from "../../workspace/workspace.ts";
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
/** For all the buckets of an engine together. */
export const MAX_REQUESTS_IN_FLIGHT = 128;
const KEYS_PER_DELETE = 1_000;

type WriteSettings = Pick<PutObjectRequest, "ServerSideEncryption" | "SSEKMSKeyId" | "ACL">;

export async function createS3Client(settings: AwsAccess): Promise<{ client: S3Client; region: string }> {
  const { config, hasCustomEndpoint } = await connectToAws(settings);
  // A zip's download is checked against its hash. The SDK's own check can misread the checksum of one that has parts.
  const options = { forcePathStyle: hasCustomEndpoint("s3"), responseChecksumValidation: "WHEN_REQUIRED" as const };
  return { client: new S3Client({ ...config, ...options }), region: config.region };
}

/** The S3 requests that the store makes: each retried, and its failure explained. */
export class Bucket {
  readonly bucket: string;
  readonly region: string;
  readonly stack: string | undefined;
  readonly #client: S3Client;
  readonly #writeSettings: WriteSettings;
  readonly #requests: Budget;
  #isSuspended = false;

  private constructor(settings: BucketSettings, client: S3Client, region: string, requests: Budget) {
    this.#requests = requests;
    this.bucket = settings.bucket;
    this.region = region;
    this.stack = settings.stack;
    this.#client = client;
    const { kmsKeyId, encryption = kmsKeyId ? "aws:kms" : undefined, acl } = settings;
    this.#writeSettings = { ServerSideEncryption: encryption, SSEKMSKeyId: kmsKeyId, ACL: acl };
  }

  static async open(settings: BucketSettings): Promise<Bucket> {
    const { client, region } = await createS3Client(settings);
    const { requests } = await currentContext().resources.share("s3 requests", async () => ({
      requests: new Budget(MAX_REQUESTS_IN_FLIGHT),
      close: (): void => {},
    }));
    const bucket = new Bucket(settings, client, region, requests);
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
      const page = await this.request("s3:ListBucketVersions", prefix, () => this.#client.send(command));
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

  async list(prefix: string): Promise<{ key: string; modifiedMs: number; etag: string | undefined }[]> {
    const found: { key: string; modifiedMs: number; etag: string | undefined }[] = [];
    let token: string | undefined;
    do {
      const command = new ListObjectsV2Command({ Bucket: this.bucket, Prefix: prefix, ContinuationToken: token });
      const page = await this.request("s3:ListBucket", prefix, () => this.#client.send(command));
      for (const { Key = "", LastModified, ETag } of page.Contents ?? []) {
        found.push({ key: Key, etag: ETag, modifiedMs: LastModified?.getTime() ?? Date.now() });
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
    return this.request(action, key, async () => {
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

  get(key: string): Promise<{ bytes: Buffer; etag: string } | undefined> {
    return this.request("s3:GetObject", key, async (client) => {
      const command = new GetObjectCommand({ Bucket: this.bucket, Key: key, ChecksumMode: "ENABLED" });
      const reply = await client.send(command).catch(absentIfNotFound);
      const body = await reply?.Body?.transformToByteArray();
      return body && { bytes: Buffer.from(body.buffer, body.byteOffset, body.length), etag: reply?.ETag ?? "" };
    });
  }

  /** Goes on where a broken connection left off. With `hash`, bytes that do not have it are fetched again. */
  download(key: string, version: string, hash?: string): Promise<Buffer | undefined> {
    let bytes = Buffer.alloc(0);
    let received = 0;
    return this.request("s3:GetObjectVersion", key, async (client) => {
      if (received >= bytes.length) received = 0;
      const Range = received > 0 ? `bytes=${received}-` : undefined;
      const command = new GetObjectCommand({ Bucket: this.bucket, Key: key, VersionId: version, Range });
      const reply = await client.send(command).catch(absentIfNotFound);
      if (reply?.Body === undefined) return undefined;
      if (received === 0) bytes = Buffer.allocUnsafeSlow(reply.ContentLength ?? 0);
      for await (const chunk of reply.Body as AsyncIterable<Buffer>) received += chunk.copy(bytes, received);
      if (received < bytes.length) throw new Error("the download is cut short");
      if (hash && sha256(bytes, "base64") !== hash) throw new Error("the download does not have its hash");
      return bytes;
    });
  }

  /** What the bucket's policy may demand of every write. Fails if the bucket would not keep a version. */
  writeSettings(): WriteSettings {
    if (this.#isSuspended) throw notVersioned(this.bucket);
    return this.#writeSettings;
  }

  uploadedFrom({
    VersionId,
    Expiration,
  }: {
    VersionId?: string | undefined;
    Expiration?: string | undefined;
  }): Uploaded {
    if (!VersionId || VersionId === "null") throw notVersioned(this.bucket);
    return { version: VersionId, expiration: Expiration };
  }

  /** Undefined if the condition failed: another writer was first, or our own request was, before a retry. */
  async put({ key, body, contentType, metadata, replacing }: Upload): Promise<Uploaded | undefined> {
    const input = {
      Bucket: this.bucket,
      Key: key,
      Body: body,
      ContentType: contentType,
      Metadata: metadata,
      ChecksumAlgorithm: "SHA256" as const,
      ChecksumSHA256: sha256(body, "base64"),
      ...(replacing === undefined ? { IfNoneMatch: "*" } : { IfMatch: replacing }),
      ...this.writeSettings(),
    };
    const command = new PutObjectCommand(input);
    const reply = await this.request("s3:PutObject", key, (client) =>
      client.send(command).catch(unlessConditionFailed),
    );
    return reply && this.uploadedFrom(reply);
  }

  async delete(objects: readonly { key: string; version: string }[]): Promise<void> {
    if (this.#isSuspended && objects.length > 0) throw notVersioned(this.bucket);
    for (let start = 0; start < objects.length; start += KEYS_PER_DELETE) {
      const Objects = objects
        .slice(start, start + KEYS_PER_DELETE)
        .map(({ key, version }) => ({ Key: key, VersionId: version }));
      const command = new DeleteObjectsCommand({ Bucket: this.bucket, Delete: { Objects, Quiet: true } });
      await this.request("s3:DeleteObjectVersion", Objects[0]?.Key ?? "", async (client) => {
        // The request as a whole succeeds even if no key could be deleted.
        const failure = (await client.send(command)).Errors?.find(({ Code }) => !Code?.startsWith("NoSuch"));
        if (failure === undefined) return;
        const httpStatusCode = failure.Code === "AccessDenied" ? 403 : 500;
        throw Object.assign(new Error(`${failure.Message} (${failure.Key})`), {
          name: failure.Code,
          $metadata: { httpStatusCode },
        });
      });
    }
  }

  /** `action` is the IAM action. Read the reply's body inside `send`. */
  async request<T>(action: string, key: string, send: (client: S3Client) => Promise<T>): Promise<T> {
    const sendUnlessAborted = (): Promise<T> => {
      throwIfAborted();
      return send(this.#client);
    };
    try {
      return await withRetries(() => this.#requests.spend(1, sendUnlessAborted));
    } catch (error) {
      throw explainS3Failure(error, action, this, key);
    }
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
}

// Only a 404 means "not there". Without s3:ListBucket a missing key is a 403, which stays an error.
export function absentIfNotFound(error: unknown): undefined {
  if (statusOf(error) === 404 && nameOf(error) !== "NoSuchBucket") return undefined;
  throw error;
}

export function unlessConditionFailed(error: unknown): undefined {
  return statusOf(error) === 412 ? undefined : absentIfNotFound(error);
}
