import { sleep, throwIfAborted, unlessAborted } from "../system/abort.ts";
import { currentEnv } from "../system/context.ts";
import { codeOf, messageOf, ShipError } from "../system/errors.ts";
import { redact } from "../system/secrets.ts";

interface SdkError extends Error {
  $metadata?: { httpStatusCode?: number; clockSkewCorrected?: boolean };
  $response?: { headers?: Record<string, string> };
}

const MAX_ATTEMPTS = 6;
const FIRST_DELAY_MS = 100;
/** A Terraform run in the same account can use up Lambda's quota for minutes. */
const LONGEST_THROTTLING_MS = 300_000;

const TRANSIENT_NAMES =
  /^(RequestTimeout|SlowDown|Throttling|ThrottlingException|TooManyRequestsException|BadDigest|IncompleteBody|XAmzContent\w+Mismatch|ConditionalRequestConflict|OperationAborted)$/;
const REJECTED_CREDENTIALS =
  /^(ExpiredToken|ExpiredTokenException|TokenRefreshRequired|InvalidToken|InvalidTokenId|InvalidAccessKeyId|SignatureDoesNotMatch|InvalidSignatureException|UnrecognizedClientException|CredentialsProviderError)$/;
const CERTIFICATE_CODES = /CERT|UNABLE_TO_VERIFY|UNABLE_TO_GET_ISSUER/;

export function statusOf(error: unknown): number | undefined {
  return (error as SdkError | undefined)?.$metadata?.httpStatusCode;
}

export function nameOf(error: unknown): string {
  return error instanceof Error ? error.name : "";
}

export function headerOf(error: unknown, name: string): string | undefined {
  return (error as SdkError | undefined)?.$response?.headers?.[name];
}

export function isAccessDenied(error: unknown): boolean {
  return (statusOf(error) === 403 || /^AccessDenied/.test(nameOf(error))) && !REJECTED_CREDENTIALS.test(nameOf(error));
}

function isTransient(error: unknown): boolean {
  if (error instanceof ShipError || REJECTED_CREDENTIALS.test(nameOf(error))) return false;
  const status = statusOf(error);
  // No error status: the connection failed, or the reply arrived damaged.
  if (status === undefined || status < 300) return !CERTIFICATE_CODES.test(codeOf(error) ?? "");
  if ((error as SdkError).$metadata?.clockSkewCorrected) return true;
  return (status >= 500 && status !== 501) || status === 429 || TRANSIENT_NAMES.test(nameOf(error));
}

/** Whether an explained failure can end without an edit: the network comes back, or the user logs in again. */
export function mayPassByItself(error: unknown): boolean {
  if (!(error instanceof ShipError)) return false;
  if (error.code === "aws-request-failed") return isTransient(error.cause);
  return ["bad-credentials", "no-credentials", "endpoint-unreachable", "update-in-progress"].includes(error.code);
}

/** Repeats `request` after a passing fault, with jittered back-off. Read the reply's body inside `request`. */
export async function withRetries<T>(request: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  const limit = Number(currentEnv().AWS_MAX_ATTEMPTS);
  const deadline = Date.now() + LONGEST_THROTTLING_MS;
  for (let tries = 1; ; tries++) {
    try {
      throwIfAborted();
      return await unlessAborted(request());
    } catch (error) {
      const isPatient = !limit && nameOf(error) === "TooManyRequestsException" && Date.now() < deadline;
      if ((tries >= (limit || MAX_ATTEMPTS) && !isPatient) || signal?.aborted || !isTransient(error)) throw error;
      const delay = Math.min(FIRST_DELAY_MS * 2 ** (tries - 1), 5_000) * (0.5 + Math.random() / 2);
      const asked = Number(headerOf(error, "retry-after")) * 1000 || 0;
      await sleep(Math.max(delay, Math.min(asked, LONGEST_THROTTLING_MS)));
    }
  }
}

/** Explains the failures that all services share. `action` is the IAM action, `resource` what it was aimed at. */
export function explainAwsFailure(error: unknown, action: string, resource: string): ShipError {
  if (error instanceof ShipError) return error;
  const reason = nameOf(error) === "AbortError" ? "no answer in time" : messageOf(error) || codeOf(error);
  const detail = redact(`${nameOf(error)}: ${reason}`);
  if (REJECTED_CREDENTIALS.test(nameOf(error))) {
    return new ShipError({
      code: "bad-credentials",
      message: "the AWS credentials were rejected: they have expired or are wrong",
      detail,
      fix: "renew them (aws sso login, or new keys) and run the command again",
      cause: error,
    });
  }
  if (isAccessDenied(error)) {
    return new ShipError({
      code: "access-denied",
      message: `access denied: ${action} on ${resource}`,
      // The reply to a HEAD gives no reason.
      detail: /^Unknown(Error)?$/.test(reason ?? "") ? undefined : detail,
      fix: `${fixForDenial(action, reason ?? "")}; see Permissions in docs/guides/configure.md`,
      cause: error,
    });
  }
  if (statusOf(error) === undefined) {
    return new ShipError({
      code: "endpoint-unreachable",
      message: `cannot reach the endpoint of ${resource}`,
      detail,
      fix: CERTIFICATE_CODES.test(codeOf(error) ?? "")
        ? "point AWS_CA_BUNDLE at the certificate of the authority that signed the endpoint's"
        : "check the network, the region, store.endpoint, AWS_ENDPOINT_URL and HTTPS_PROXY",
      cause: error,
    });
  }
  return new ShipError({
    code: "aws-request-failed",
    message: `${action} on ${resource} failed with HTTP ${statusOf(error)}`,
    detail,
    fix: isTransient(error) ? "the service kept failing: run the command again" : "correct what the reply names",
    cause: error,
  });
}

/** The role may have `action`, and still be denied by a KMS key or by another policy. */
function fixForDenial(action: string, reason: string): string {
  const needed = /perform: (\w+:\w+)/.exec(reason)?.[1] ?? action;
  if (needed.startsWith("kms:")) return `allow ${needed} on the KMS key, in the role's policy and in the key's`;
  const headers =
    action === "s3:PutObject"
      ? "; if the bucket's policy demands encryption or an ACL, set store.encryption or store.acl"
      : "";
  return /explicit deny|service control policy|resource control policy/.test(reason)
    ? `ask the owner of the policy that AWS names to let ${needed} through${headers}`
    : `use credentials that allow ${needed}${headers}`;
}

/** One retried request whose failure is explained. */
export async function callAws<T>(action: string, resource: string, request: () => Promise<T>): Promise<T> {
  try {
    return await withRetries(request);
  } catch (error) {
    throw explainAwsFailure(error, action, resource);
  }
}
