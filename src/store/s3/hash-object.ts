import { createHash } from "node:crypto";
import { GetObjectCommand } from "@aws-sdk/client-s3";
import type { AwsAccess } from "../../aws/access.ts";
import { statusOf, withRetries } from "../../aws/failures.ts";
import { createS3Client } from "./bucket.ts";
import { explainS3Failure } from "./failures.ts";

/** The base64 SHA-256 of an object in any bucket. Undefined if there is no such object. */
export async function hashObject(
  access: AwsAccess,
  { bucket, key, version }: { bucket: string; key: string; version: string | undefined },
): Promise<string | undefined> {
  const { client, region } = await createS3Client(access);
  try {
    return await withRetries(async () => {
      const { Body } = await client.send(new GetObjectCommand({ Bucket: bucket, Key: key, VersionId: version }));
      const hash = createHash("sha256");
      for await (const chunk of Body as AsyncIterable<Uint8Array>) hash.update(chunk);
      return hash.digest("base64");
    });
  } catch (error) {
    if (statusOf(error) === 404) return undefined;
    throw explainS3Failure(error, version ? "s3:GetObjectVersion" : "s3:GetObject", { bucket, region }, key);
  }
}
