import { type IncomingMessage, request as plainRequest } from "node:http";
import { request as secureRequest } from "node:https";
import { pipeline, type Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { currentContext } from "../../system/context.ts";
import type { RequestHandlerOptions } from "../transport.ts";

export interface HttpRequest {
  method: "GET" | "HEAD" | "POST" | "PATCH" | "PUT";
  url: URL;
  headers?: Record<string, string | number>;
  body?: string | Readable | undefined;
}

const MAX_REDIRECTS = 5;

/**
 * A streamed request through the SDK's agents, which know the proxy and the CA bundle. A failure is thrown in the SDK's
 * form, so that `callAws` retries and explains it. The caller must read or resume the reply.
 */
export async function send(request: HttpRequest, transport: RequestHandlerOptions, hops = 0): Promise<IncomingMessage> {
  const reply = await sendOnce(request, transport);
  const { statusCode: status = 0, headers } = reply;
  if (status < 300) return reply;
  const answer = await text(reply);
  if (status < 400 && headers.location && request.body === undefined && hops < MAX_REDIRECTS) {
    // ECR redirects to a signed S3 URL, which must not get the registry's token.
    const url = new URL(headers.location, request.url);
    const kept = url.origin === request.url.origin ? request.headers : undefined;
    return send({ method: request.method, url, headers: kept ?? {} }, transport, hops + 1);
  }
  throw Object.assign(new Error(answer.trim().slice(0, 500) || `HTTP ${status}`), {
    $metadata: { httpStatusCode: status },
  });
}

function sendOnce(
  { method, url, headers, body }: HttpRequest,
  transport: RequestHandlerOptions,
): Promise<IncomingMessage> {
  const [start, agent] =
    url.protocol === "https:" ? [secureRequest, transport.httpsAgent] : [plainRequest, transport.httpAgent];
  const options = { method, headers, agent, timeout: transport.socketTimeout, signal: currentContext().signal };
  return new Promise((resolve, reject) => {
    const outgoing = start(url, options, resolve).on("error", reject);
    outgoing.on("timeout", () => outgoing.destroy(new Error("no answer in time")));
    if (typeof body === "object") pipeline(body, outgoing, (error) => error && reject(error));
    else outgoing.end(body);
  });
}
