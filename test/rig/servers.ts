import { randomBytes } from "node:crypto";
import { createServer } from "node:net";
import * as s3 from "@aws-sdk/client-s3";
import { ACCESS_KEY, SECRET_KEY } from "./environment.ts";
import { start, waitFor } from "./process.ts";
import { temporaryFolder } from "./project.ts";

export async function listen(server) {
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return server.address().port;
}

export async function freePort() {
  const server = createServer();
  const port = await listen(server);
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** A real S3 (and, for moto, Lambda, IAM and the rest) on loopback. */
class Server {
  constructor(url, process, region) {
    this.url = url;
    this.process = process;
    /** For `new Project(files, { env })`. */
    this.env = { AWS_ENDPOINT_URL: url };
    /** For any SDK client. */
    this.clientConfig = {
      endpoint: url,
      region,
      credentials: { accessKeyId: ACCESS_KEY, secretAccessKey: SECRET_KEY },
    };
    // moto reports a wrong checksum for an object that has parts.
    this.s3 = new s3.S3Client({
      ...this.clientConfig,
      forcePathStyle: true,
      responseChecksumValidation: "WHEN_REQUIRED",
    });
  }

  async createBucket({ versioned = true, region = undefined, name = undefined } = {}) {
    const Bucket = name ?? `bucket-${randomBytes(6).toString("hex")}`;
    const CreateBucketConfiguration = region && { LocationConstraint: region };
    await this.s3.send(new s3.CreateBucketCommand({ Bucket, CreateBucketConfiguration }));
    if (versioned)
      await this.s3.send(new s3.PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: "Enabled" } }));
    return Bucket;
  }

  /** Every version and delete marker, as `{ Key, VersionId, isMarker }`. */
  async versions(Bucket, Prefix = "") {
    const found = [];
    for (let markers = {}; markers; ) {
      const page = await this.s3.send(new s3.ListObjectVersionsCommand({ Bucket, Prefix, ...markers }));
      for (const { Key, VersionId } of page.Versions ?? []) found.push({ Key, VersionId, isMarker: false });
      for (const { Key, VersionId } of page.DeleteMarkers ?? []) found.push({ Key, VersionId, isMarker: true });
      markers = page.IsTruncated && { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker };
    }
    return found;
  }

  /** The bytes that a tfvars entry, or a planned function, names. */
  async download({ s3_bucket, s3_key, s3_object_version = undefined }) {
    const { Body } = await this.s3.send(
      new s3.GetObjectCommand({ Bucket: s3_bucket, Key: s3_key, VersionId: s3_object_version }),
    );
    return Buffer.from(await Body.transformToByteArray());
  }

  put(Bucket, Key, Body, more = {}) {
    return this.s3.send(new s3.PutObjectCommand({ Bucket, Key, Body, ...more }));
  }

  delete(Bucket, Key, VersionId = undefined) {
    return this.s3.send(new s3.DeleteObjectCommand({ Bucket, Key, VersionId }));
  }

  async stop() {
    this.s3.destroy();
    this.process.child.kill("SIGKILL");
    await this.process.done;
  }
}

async function startServer(launch, healthPath, region) {
  // Another test may take the port between choosing and binding it.
  for (let attempt = 1; ; attempt++) {
    const port = await freePort();
    const url = `http://127.0.0.1:${port}`;
    const process = launch(port);
    const hasEnded = () => process.child.exitCode !== null;
    const answers = () =>
      fetch(url + healthPath).then(
        ({ ok }) => ok,
        () => false,
      );
    await waitFor(async () => hasEnded() || (await answers()), `a server on port ${port}`);
    if (!hasEnded()) return new Server(url, process, region);
    if (attempt === 3) throw new Error(`the server did not start:\n${process.seen.stderr}`);
  }
}

/** Checks checksums and policies, so stores are tested here. Call `stop()` in afterAll. */
export function startMinio({ region = undefined } = {}) {
  const env = {
    MINIO_ROOT_USER: ACCESS_KEY,
    MINIO_ROOT_PASSWORD: SECRET_KEY,
    MINIO_UPDATE: "off",
    MINIO_BROWSER: "off",
    MINIO_SITE_REGION: region,
    // Lets the data folder sit on the root file system.
    MINIO_CI_CD: "1",
    HOME: temporaryFolder(),
  };
  const launch = (port) =>
    start("minio", ["server", "--quiet", "--address", `127.0.0.1:${port}`, temporaryFolder()], { env });
  return startServer(launch, "/minio/health/cluster", region ?? "us-east-1");
}

/** Has Lambda, so Terraform is tested here. Never invoke a function: that needs Docker. Call `stop()` in afterAll. */
export function startMoto({ env = {} } = {}) {
  const launch = (port) => start("moto_server", ["--host", "127.0.0.1", "--port", String(port)], { env });
  return startServer(launch, "/moto-api/data.json", "us-east-1");
}
