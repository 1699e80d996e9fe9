// With code signing, a function takes the object that AWS Signer made of our zip, which has other bytes.

import { type Resource, textOf } from "./resource.ts";

export const SIGNING_JOB = "aws_signer_signing_job";

export interface S3Object {
  bucket: string;
  key: string;
}

type Values = Resource["values"];

/** The job whose signed object this function or layer takes. */
export function signingJobOf(holder: Resource, jobs: readonly Resource[]): Resource | undefined {
  const takes = (code: Values | undefined, job: Values | undefined): boolean => {
    const signed = objectIn(job?.signed_object);
    return signed !== undefined && signed.bucket === code?.s3_bucket && signed.key === code.s3_key;
  };
  // A plan that signs new code does not know the key yet, so there the two are matched as they were before it.
  return textOf(holder, "s3_key") === undefined && holder.values.s3_key !== null
    ? jobs.find((job) => takes(holder.before, job.before))
    : jobs.find((job) => takes(holder.values, job.values));
}

/** The key of the zip that a job signs. */
export function sourceKeyOf(job: Resource): string | undefined {
  return objectIn(job.values.source)?.key;
}

/** Where a function or layer takes its code from, if that is S3. */
export function codeObjectOf(holder: Resource): (S3Object & { version: string | undefined }) | undefined {
  const [bucket, key] = [textOf(holder, "s3_bucket"), textOf(holder, "s3_key")];
  return bucket && key ? { bucket, key, version: textOf(holder, "s3_object_version") } : undefined;
}

function objectIn(blocks: unknown): S3Object | undefined {
  const { bucket, key } = (blocks as { s3?: Partial<S3Object>[] }[] | undefined)?.[0]?.s3?.[0] ?? {};
  return bucket && key ? { bucket, key } : undefined;
}
