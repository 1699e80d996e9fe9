import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fromTemporaryCredentials } from "@aws-sdk/credential-providers";
import { checkout } from "./environment.ts";

/** The S3 statements of a policy that we ship, filled in. MinIO refuses other services' actions. */
export function shippedPolicy(name, bucket, prefix) {
  const text = readFileSync(join(checkout, `config/iam/${name}.json`), "utf8");
  const { Statement } = JSON.parse(text.replaceAll("BUCKET", bucket).replaceAll("PREFIX", prefix));
  return Statement.filter(({ Action }) => Action[0].startsWith("s3:"));
}

/** Environment variables with real MinIO credentials that allow `Statement` and nothing else. */
export async function credentialsFor(minio, Statement) {
  const { accessKeyId, secretAccessKey, sessionToken } = await fromTemporaryCredentials({
    masterCredentials: minio.clientConfig.credentials,
    clientConfig: minio.clientConfig,
    params: {
      RoleArn: "arn:aws:iam::123456789012:role/test",
      Policy: JSON.stringify({ Version: "2012-10-17", Statement }),
    },
  })();
  return { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN: sessionToken };
}
