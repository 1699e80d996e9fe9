import { GetCallerIdentityCommand, STSClient } from "@aws-sdk/client-sts";
import { throwIfAborted } from "../system/abort.ts";
import type { AwsAccess } from "./access.ts";
import { connectToAws } from "./client-config.ts";

// A rollback waits for this, and a network may have no route to STS.
const ANSWER_WITHIN_MS = 1_500;

/** The ARN of these credentials, which needs no permission. Null if STS does not say. */
export async function readIdentity(access: AwsAccess): Promise<string | null> {
  try {
    const { config } = await connectToAws(access);
    const abortSignal = AbortSignal.timeout(ANSWER_WITHIN_MS);
    return (await new STSClient(config).send(new GetCallerIdentityCommand(), { abortSignal })).Arn ?? null;
  } catch {
    throwIfAborted();
    return null;
  }
}
