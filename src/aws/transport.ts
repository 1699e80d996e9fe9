import { readFileSync } from "node:fs";
import { Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { currentEnv } from "../system/context.ts";
import { messageOf, ShipError } from "../system/errors.ts";

export interface RequestHandlerOptions {
  httpAgent: HttpAgent;
  httpsAgent: HttpAgent;
  connectionTimeout: number;
  socketTimeout: number;
}

const CONNECT_TIMEOUT_MS = 5_000;
const DEFAULT_IDLE_SECONDS = 30;

/** The SDK by itself has no timeouts, and heeds neither a proxy nor a CA bundle. */
export async function createRequestHandler(caBundle: string | undefined): Promise<RequestHandlerOptions> {
  const options = { keepAlive: true, ...(caBundle && { ca: readCaBundle(caBundle) }) };
  const timeouts = {
    connectionTimeout: CONNECT_TIMEOUT_MS,
    socketTimeout: (Number(currentEnv().LAMBDA_SHIP_IDLE_TIMEOUT) || DEFAULT_IDLE_SECONDS) * 1000,
  };
  if (!Object.keys(currentEnv()).some((name) => /^(https?|all)_proxy$/i.test(name))) {
    return { ...timeouts, httpAgent: guarded(new HttpAgent(options)), httpsAgent: guarded(new HttpsAgent(options)) };
  }
  const { ProxyAgent } = await import("proxy-agent");
  const agent = guarded(new ProxyAgent(options));
  return { ...timeouts, httpAgent: agent, httpsAgent: agent };
}

/** When a reply comes before its request is fully sent, Node stops listening for the socket's errors: a reset would crash. */
function guarded(agent: HttpAgent): HttpAgent {
  const connect = agent.createConnection.bind(agent);
  agent.createConnection = (...args) => connect(...args)?.on("error", () => {});
  return agent;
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
