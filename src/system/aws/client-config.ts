import { readFileSync } from "node:fs";
import { Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { fromEnv } from "@aws-sdk/credential-provider-env";
import { defaultProvider } from "@aws-sdk/credential-provider-node";
import { parseKnownFiles } from "@smithy/core/config";
import { messageOf, ShipError } from "../errors.ts";
import { redact } from "../secrets.ts";
import { quote } from "../text.ts";
import type { AwsAccess } from "./access.ts";

type Credentials = ReturnType<typeof fromEnv>;

interface RequestHandlerOptions {
  httpAgent: HttpAgent;
  httpsAgent: HttpAgent;
  connectionTimeout: number;
  socketTimeout: number;
}

/** The constructor argument of any SDK client. */
export interface ClientConfig {
  region: string;
  profile?: string;
  endpoint?: string;
  credentials: Credentials;
  requestHandler: RequestHandlerOptions;
  /** Retries are `withRetries`' job: the SDK's stop short of response bodies and conflicts. */
  maxAttempts: 1;
}

export interface AwsConnection {
  config: ClientConfig;
  /** False when nothing names a region and `config.region` is only the default of global endpoints. */
  hasRegion: boolean;
  /** Whether requests to `service` go somewhere other than AWS. */
  hasCustomEndpoint(service: string): boolean;
}

const CONNECT_TIMEOUT_MS = 5_000;
const DEFAULT_IDLE_SECONDS = 30;

/** Resolves credentials, region, proxy and CA bundle as the AWS CLI does. Load this module on demand: it is large. */
export async function connectToAws(access: AwsAccess): Promise<AwsConnection> {
  const { env } = process;
  env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const profile = access.profile ?? (env.AWS_PROFILE || env.AWS_DEFAULT_PROFILE || undefined);
  const settings = (await parseKnownFiles({}))[profile ?? "default"];
  if (profile !== undefined && settings === undefined) {
    throw new ShipError({
      code: "no-credentials",
      message: `the AWS profile ${quote(profile)} does not exist`,
      fix: "create it with aws configure, or correct store.profile or AWS_PROFILE",
    });
  }
  const region = access.region ?? (env.AWS_REGION || env.AWS_DEFAULT_REGION || settings?.region);
  const shared = {
    region: region ?? "us-east-1",
    requestHandler: await createRequestHandler(env.AWS_CA_BUNDLE || settings?.ca_bundle),
    ...(profile !== undefined && { profile }),
  };
  const credentials = await resolveCredentials(access, shared);
  return {
    config: { ...shared, credentials, maxAttempts: 1, ...(access.endpoint && { endpoint: access.endpoint }) },
    hasRegion: region !== undefined,
    hasCustomEndpoint: (service) =>
      Boolean(
        access.endpoint ||
          env.AWS_ENDPOINT_URL ||
          env[`AWS_ENDPOINT_URL_${service.toUpperCase()}`] ||
          settings?.endpoint_url ||
          settings?.services,
      ),
  };
}

async function resolveCredentials(
  access: AwsAccess,
  clientConfig: Pick<ClientConfig, "region" | "profile" | "requestHandler">,
): Promise<Credentials> {
  // The AWS CLI prefers keys in the environment to AWS_PROFILE; the SDK does the opposite.
  const usesKeys = access.profile === undefined && process.env.AWS_ACCESS_KEY_ID;
  const { profile, requestHandler } = clientConfig;
  // A region in clientConfig would override the profile's sso_region; the parent's is only a default.
  let provider: Credentials = usesKeys
    ? fromEnv()
    : defaultProvider({ profile, clientConfig: { profile, requestHandler }, parentClientConfig: clientConfig });
  if (access.roleArn !== undefined) {
    const { assumeRole } = await import("./assume-role.ts");
    provider = assumeRole({
      masterCredentials: provider,
      params: { RoleArn: access.roleArn, RoleSessionName: "lambda-ship" },
      clientConfig,
    });
  }
  let first: ReturnType<Credentials> | undefined = provider();
  await first.catch((error: unknown) => {
    throw new ShipError({
      code: "no-credentials",
      message: access.roleArn ? `cannot assume the role ${quote(access.roleArn)}` : "no usable AWS credentials found",
      detail: redact(messageOf(error)),
      fix: "run aws sso login or aws configure, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    });
  });
  // The client asks again only when its credentials are about to expire.
  return () => {
    const credentials = first ?? provider();
    first = undefined;
    return credentials;
  };
}

async function createRequestHandler(caBundle: string | undefined): Promise<RequestHandlerOptions> {
  const options = { keepAlive: true, ...(caBundle && { ca: readCaBundle(caBundle) }) };
  const timeouts = {
    connectionTimeout: CONNECT_TIMEOUT_MS,
    socketTimeout: (Number(process.env.LAMBDA_SHIP_IDLE_TIMEOUT) || DEFAULT_IDLE_SECONDS) * 1000,
  };
  if (!Object.keys(process.env).some((name) => /^(https?|all)_proxy$/i.test(name))) {
    return { ...timeouts, httpAgent: new HttpAgent(options), httpsAgent: new HttpsAgent(options) };
  }
  const { ProxyAgent } = await import("proxy-agent");
  const agent = new ProxyAgent(options);
  return { ...timeouts, httpAgent: agent, httpsAgent: agent };
}

function readCaBundle(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new ShipError({
      code: "ca-bundle",
      message: `cannot read the CA bundle: ${messageOf(error)}`,
      fix: "point AWS_CA_BUNDLE, or the profile's ca_bundle, at a PEM file",
    });
  }
}
