import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { listen } from "./servers.ts";

/**
 * An HTTP server on loopback in front of one of the rig's servers. It logs each request, and lets `intercept` answer
 * instead: `intercept(call, forward, response)` returns a reply `{ status, headers, body }`, or nothing if it has dealt
 * with the connection itself.
 */
export async function startRelay(
  server,
  intercept = (call, forward, _response) => forward(call),
  create = createServer,
) {
  const { hostname, port } = new URL(server.url);
  const forward = ({ method, url, headers, body }) =>
    new Promise((resolve, reject) => {
      request({ hostname, port, method, path: url, headers, agent: false }, (reply) =>
        buffer(reply).then(
          (bytes) => resolve({ status: reply.statusCode, headers: reply.headers, body: bytes }),
          reject,
        ),
      )
        .on("error", reject)
        .end(body);
    });

  const calls = [];
  const front = create(async (incoming, response) => {
    try {
      const call = {
        method: incoming.method,
        url: incoming.url,
        headers: incoming.headers,
        body: await buffer(incoming),
      };
      calls.push({ method: call.method, url: call.url, headers: call.headers });
      const reply = await intercept(call, forward, response);
      if (reply) response.writeHead(reply.status, reply.headers).end(reply.body);
    } catch {
      response.destroy();
    }
  });
  const ownPort = await listen(front);
  const url = `http://127.0.0.1:${ownPort}`;
  return {
    url,
    port: ownPort,
    env: { AWS_ENDPOINT_URL: url },
    calls,
    stop() {
      front.closeAllConnections();
      front.close();
    },
  };
}

export function s3Error(status, code, headers = {}) {
  return {
    status,
    headers: { "content-type": "application/xml", ...headers },
    body: `<Error><Code>${code}</Code><Message>${code}</Message></Error>`,
  };
}

export function isZipDownload({ method, url }) {
  return method === "GET" && /\.zip$/.test(url.split("?")[0]);
}
