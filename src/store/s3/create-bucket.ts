import {
  type BucketLocationConstraint,
  CreateBucketCommand,
  GetBucketVersioningCommand,
  PutBucketEncryptionCommand,
  PutBucketVersioningCommand,
  PutPublicAccessBlockCommand,
  type S3Client,
} from "@aws-sdk/client-s3";
import { nameOf, withRetries } from "../../aws/failures.ts";
import { sleep } from "../../system/abort.ts";
import { ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import type { BucketSettings } from "../../workspace/workspace.ts";
import { createS3Client, FIRST_ANSWER_MS } from "./bucket.ts";
import { type BucketPlace, explainS3Failure, notVersioned } from "./failures.ts";

const LONGEST_DELAY_MS = 30_000;
/** S3 reserves names such as "code-123456789012-eu-west-1-an" for that account, and creates them only when told so. */
const ACCOUNT_REGIONAL = /-\d{12}-[a-z]+(-[a-z]+)+-\d+-an$/;

export interface CreatedBucket extends BucketPlace {
  /** False if it was there already. */
  isNew: boolean;
}

/** Makes a versioned, encrypted, private bucket. One that exists may be used by others, and is never changed. */
export async function createBucket(settings: BucketSettings): Promise<CreatedBucket> {
  const { client, region } = await createS3Client(settings);
  const { bucket: Bucket, kmsKeyId, encryption = kmsKeyId ? "aws:kms" : "AES256" } = settings;
  const place = { bucket: Bucket, region };
  if (await isUsable(client, place)) return { ...place, isNew: false };

  const send = (action: string, request: () => Promise<unknown>): Promise<unknown> =>
    withRetries(() => onceVisible(request)).catch((error: unknown) => {
      // An earlier request created it, and its reply was lost.
      if (nameOf(error) === "BucketAlreadyOwnedByYou") return;
      throw nameOf(error) === "BucketAlreadyExists" ? nameTaken(Bucket) : explainS3Failure(error, action, place);
    });
  // S3 refuses its default region as a constraint.
  const CreateBucketConfiguration =
    region === "us-east-1" ? undefined : { LocationConstraint: region as BucketLocationConstraint };
  const BucketNamespace = ACCOUNT_REGIONAL.test(Bucket) ? "account-regional" : undefined;
  await send("s3:CreateBucket", () =>
    client.send(new CreateBucketCommand({ Bucket, BucketNamespace, CreateBucketConfiguration })),
  );

  const PublicAccessBlockConfiguration = {
    BlockPublicAcls: true,
    IgnorePublicAcls: true,
    BlockPublicPolicy: true,
    RestrictPublicBuckets: true,
  };
  const rule = { ApplyServerSideEncryptionByDefault: { SSEAlgorithm: encryption, KMSMasterKeyID: kmsKeyId } };
  const steps: Record<string, () => Promise<unknown>> = {
    "s3:PutBucketVersioning": () =>
      client.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: "Enabled" } })),
    "s3:PutBucketPublicAccessBlock": () =>
      client.send(new PutPublicAccessBlockCommand({ Bucket, PublicAccessBlockConfiguration })),
    "s3:PutEncryptionConfiguration": () =>
      client.send(new PutBucketEncryptionCommand({ Bucket, ServerSideEncryptionConfiguration: { Rules: [rule] } })),
  };
  const actions = Object.keys(steps);
  for (const [index, [action, request]] of Object.entries(steps).entries()) {
    await send(action, request).catch((error: ShipError) => {
      throw new ShipError({
        code: "bucket-incomplete",
        message: `bucket ${quote(Bucket)} was created, but ${error.message}`,
        detail: error.detail,
        fix: `do what is left yourself (${actions.slice(index).join(", ")}), or delete the empty bucket and try again`,
      });
    });
  }
  return { ...place, isNew: true };
}

/** For some seconds after a bucket is made, S3 may still answer that there is none. */
async function onceVisible(request: () => Promise<unknown>): Promise<unknown> {
  for (let delayMs = 100; ; delayMs *= 2) {
    try {
      return await request();
    } catch (error) {
      if (nameOf(error) !== "NoSuchBucket" || delayMs > LONGEST_DELAY_MS) throw error;
      await sleep(delayMs);
    }
  }
}

/** False if there is no such bucket. */
async function isUsable(client: S3Client, place: BucketPlace): Promise<boolean> {
  const abortSignal = AbortSignal.timeout(FIRST_ANSWER_MS);
  const command = new GetBucketVersioningCommand({ Bucket: place.bucket });
  try {
    const { Status } = await withRetries(() => client.send(command, { abortSignal }), abortSignal);
    if (Status !== "Enabled") throw notVersioned(place.bucket);
    return true;
  } catch (error) {
    if (nameOf(error) === "NoSuchBucket") return false;
    const failure = explainS3Failure(error, "s3:GetBucketVersioning", place);
    if (failure.code !== "access-denied") throw failure;
    const { code, message, fix } = failure;
    throw new ShipError({ code, message, fix, detail: "The bucket exists, and may belong to another account." });
  }
}

function nameTaken(bucket: string): ShipError {
  return new ShipError({
    code: "bucket-name-taken",
    message: `the name ${quote(bucket)} belongs to another account's bucket`,
    fix: "bucket names are global: choose another, for example with your account id in it",
  });
}
