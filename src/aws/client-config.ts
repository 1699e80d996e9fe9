import { parseKnownFiles } from "@smithy/core/config";
import { currentContext, currentEnv } from "../system/context.ts";
import { ShipError } from "../system/errors.ts";
import type { Closable } from "../system/resources.ts";
import { quote } from "../system/text.ts";
import type { AwsAccess } from "./access.ts";
import { type Credentials, resolveCredentials } from "./credentials.ts";
import { createRequestHandler, type RequestHandlerOptions } from "./transport.ts";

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

type Profiles = Awaited<ReturnType<typeof parseKnownFiles>>;

export interface AwsConnection extends Closable {
  config: ClientConfig;
  /** False when nothing names a region and `config.region` is only the default of global endpoints. */
  hasRegion: boolean;
  /** Whether requests to `service` go somewhere other than AWS. */
  hasCustomEndpoint(service: string): boolean;
}

/** Resolves credentials, region, proxy and CA bundle as the AWS CLI does. Load this module on demand: it is large. */
export async function connectToAws({ region, profile, roleArn, endpoint }: AwsAccess): Promise<AwsConnection> {
  const access = { region, profile, roleArn, endpoint };
  const profiles = await parseKnownFiles({ ignoreCache: true });
  // The engine keeps credentials and sockets between calls, until the AWS config files change.
  return currentContext().resources.share(JSON.stringify(["aws", access, profiles]), () => connect(access, profiles));
}

async function connect(access: AwsAccess, profiles: Profiles): Promise<AwsConnection> {
  const env = currentEnv();
  const profile = access.profile ?? (env.AWS_PROFILE || env.AWS_DEFAULT_PROFILE || undefined);
  const settings = profiles[profile ?? "default"];
  if (profile !== undefined && settings === undefined) {
    throw new ShipError({
      code: "no-credentials",
      message: `the AWS profile ${quote(profile)} does not exist`,
      fix: "create it with aws configure, or correct the name in --profile, store.profile or AWS_PROFILE",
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
    close: () => {
      shared.requestHandler.httpAgent.destroy();
      shared.requestHandler.httpsAgent.destroy();
    },
  };
}
