import { fromEnv } from "@aws-sdk/credential-provider-env";
import { defaultProvider } from "@aws-sdk/credential-provider-node";
import { memoize } from "@smithy/core/config";
import { currentEnv } from "../system/context.ts";
import { codeOf, messageOf, ShipError } from "../system/errors.ts";
import { redact } from "../system/secrets.ts";
import { quote } from "../system/text.ts";
import type { AwsAccess } from "./access.ts";
import { explainAwsFailure, nameOf } from "./failures.ts";
import type { RequestHandlerOptions } from "./transport.ts";

export type Credentials = ReturnType<typeof fromEnv>;

interface SharedConfig {
  region: string;
  profile?: string;
  requestHandler: RequestHandlerOptions;
}

// The SDK asks STS and SSO three times, and all three should end within the wait for a bucket's first answer.
const ATTEMPT_MS = 4_000;
const RENEW_BEFORE_MS = 300_000;
const NO_CONNECTION = /^(ECONNREFUSED|ECONNRESET|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH)$/;

/** Fails here, and not at some later request, if there are none. */
export async function resolveCredentials(access: AwsAccess, shared: SharedConfig): Promise<Credentials> {
  const provider = await chooseProvider(access, {
    ...shared,
    requestHandler: { ...shared.requestHandler, connectionTimeout: ATTEMPT_MS, socketTimeout: ATTEMPT_MS },
  });
  const credentials = memoize(
    provider,
    ({ expiration }) => expiration !== undefined && expiration.getTime() - Date.now() < RENEW_BEFORE_MS,
    ({ expiration }) => expiration !== undefined,
  );
  await credentials().catch((error: unknown) => {
    throw explain(error, access);
  });
  return credentials;
}

async function chooseProvider(access: AwsAccess, clientConfig: SharedConfig): Promise<Credentials> {
  // The AWS CLI prefers keys in the environment to AWS_PROFILE; the SDK does the opposite.
  const usesKeys = access.profile === undefined && currentEnv().AWS_ACCESS_KEY_ID;
  const { profile, requestHandler } = clientConfig;
  // A region in clientConfig would override the profile's sso_region; the parent's is only a default.
  const own = usesKeys
    ? fromEnv()
    : defaultProvider({ profile, clientConfig: { profile, requestHandler }, parentClientConfig: { ...clientConfig } });
  if (access.roleArn === undefined) return own;
  const { assumeRole } = await import("./assume-role.ts");
  return assumeRole({
    masterCredentials: own,
    params: { RoleArn: access.roleArn, RoleSessionName: "lambda-ship" },
    clientConfig,
  });
}

function explain(error: unknown, { roleArn }: AwsAccess): ShipError {
  if (nameOf(error) === "TimeoutError" || NO_CONNECTION.test(codeOf(error) ?? "")) {
    return explainAwsFailure(error, "sts:AssumeRole", "the service that issues credentials");
  }
  return new ShipError({
    code: "no-credentials",
    message: roleArn ? `cannot assume the role ${quote(roleArn)}` : "no usable AWS credentials found",
    detail: redact(messageOf(error)),
    fix: "run aws sso login or aws configure, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    cause: error,
  });
}
