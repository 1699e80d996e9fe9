import { startRelay } from "../rig/relay.ts";

const QUOTAS = { GetFunction: 100, shared: 15 };

/** Lambda's quotas in front of moto, for our own requests: Terraform's are let through. `onReply` hears each that passed. */
export async function startQuotas(moto, onReply = (_call) => {}) {
  const recent = { GetFunction: [], shared: [] };
  const counts = { throttled: 0 };
  const relay = await startRelay(moto, async (call, forward) => {
    const quota = call.method === "GET" && /\/functions\/[^/]+$/.test(call.url) ? "GetFunction" : "shared";
    if (call.headers["user-agent"]?.includes("aws-sdk-js")) {
      recent[quota] = recent[quota].filter((time) => time > performance.now() - 1000);
      if (recent[quota].length >= QUOTAS[quota]) {
        counts.throttled++;
        return { status: 429, headers: { "x-amzn-errortype": "TooManyRequestsException" }, body: "{}" };
      }
      recent[quota].push(performance.now());
    }
    const reply = await forward(call);
    onReply(call);
    return reply;
  });
  return Object.assign(counts, { env: { AWS_ENDPOINT_URL_LAMBDA: relay.url }, calls: relay.calls, stop: relay.stop });
}
