import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

/** What a runtime tells Lambda. */
export type RuntimeMessage = { type: "ready" } | { type: "init-error" | "error" | "response"; body: string };

export interface Invocation {
  event: string;
  functionArn: string;
  timeoutSeconds: number;
}

export interface RuntimeApi {
  /** For AWS_LAMBDA_RUNTIME_API. */
  address: string;
  close(): void;
}

/** Serves Lambda's Runtime API on loopback, with one invocation at most. */
export async function serveRuntimeApi(
  invocation: Invocation | undefined,
  onMessage: (message: RuntimeMessage) => void,
): Promise<RuntimeApi> {
  const requestId = randomUUID();
  const reports: Record<string, Exclude<RuntimeMessage["type"], "ready">> = {
    "init/error": "init-error",
    [`invocation/${requestId}/error`]: "error",
    [`invocation/${requestId}/response`]: "response",
  };
  let isReady = false;

  const answer = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const path = request.url?.replace("/2018-06-01/runtime/", "") ?? "";
    if (path === "invocation/next") {
      if (isReady) return;
      isReady = true;
      onMessage({ type: "ready" });
      if (invocation) response.writeHead(200, headersOf(invocation, requestId)).end(invocation.event);
      return;
    }
    const type = reports[path];
    if (type === undefined) return void response.writeHead(404).end();
    const body = (await buffer(request)).toString();
    // A stream that fails after it has begun says so in a trailer.
    const lateError = request.trailers["lambda-runtime-function-error-body"];
    onMessage(lateError ? { type: "error", body: Buffer.from(lateError, "base64").toString() } : { type, body });
    response.writeHead(202, { "Content-Type": "application/json" }).end('{"status":"OK"}');
  };

  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (request, response) => {
    answer(request, response).catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}

function headersOf({ event, functionArn, timeoutSeconds }: Invocation, requestId: string): Record<string, string> {
  const hex = requestId.replaceAll("-", "");
  return {
    "Content-Type": "application/json",
    "Content-Length": String(Buffer.byteLength(event)),
    "Lambda-Runtime-Aws-Request-Id": requestId,
    "Lambda-Runtime-Deadline-Ms": String(Math.round(Date.now() + timeoutSeconds * 1000)),
    "Lambda-Runtime-Invoked-Function-Arn": functionArn,
    "Lambda-Runtime-Trace-Id": `Root=1-${hex.slice(0, 8)}-${hex.slice(8)};Parent=${hex.slice(0, 16)};Sampled=0`,
  };
}
