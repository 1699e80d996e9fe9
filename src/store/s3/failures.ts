import { explainAwsFailure, headerOf, nameOf, statusOf } from "../../aws/failures.ts";
import { ShipError } from "../../system/errors.ts";
import { quote, shellWord } from "../../system/text.ts";

export interface BucketPlace {
  bucket: string;
  region: string;
  stack?: string | undefined;
}

const WRONG_REGION =
  /^(PermanentRedirect|AuthorizationHeaderMalformed|IllegalLocationConstraintException|InvalidRegion)$/;

export function notVersioned(bucket: string): ShipError {
  return new ShipError({
    code: "bucket-not-versioned",
    message: `bucket ${quote(bucket)} does not have versioning enabled`,
    detail: "Terraform pins each function to an object version, so the bucket must keep them.",
    fix: `aws s3api put-bucket-versioning --bucket ${shellWord(bucket)} --versioning-configuration Status=Enabled`,
  });
}

export function explainS3Failure(
  error: unknown,
  action: string,
  { bucket, region, stack }: BucketPlace,
  key = "",
): ShipError {
  if (nameOf(error) === "NoSuchBucket") {
    return new ShipError({
      code: "bucket-missing",
      message: `bucket ${quote(bucket)} does not exist`,
      fix: `correct store.bucket, or create it: lambda-ship init ${stack === undefined ? `--bucket ${shellWord(bucket)}` : `--stack ${shellWord(stack)}`} --create-bucket`,
    });
  }
  if (statusOf(error) === 301 || WRONG_REGION.test(nameOf(error))) {
    const actual = headerOf(error, "x-amz-bucket-region") ?? (error as { Region?: string }).Region;
    return new ShipError({
      code: "wrong-region",
      message: `bucket ${quote(bucket)} is in ${actual ? `the region ${actual}` : "another region"}, not ${region}`,
      detail: "Lambda reads code only from a bucket in the function's own region.",
      fix: `set store.region to ${actual ?? "the bucket's region"}, or use a bucket in ${region}`,
    });
  }
  return explainAwsFailure(error, action, `s3://${bucket}/${key}`);
}
