import { s3Error, startRelay } from "../../rig/relay.ts";

function withFlippedBit(bytes, random) {
  const copy = Buffer.from(bytes);
  if (copy.length > 0) copy[random.below(copy.length)] ^= 1;
  return copy;
}

const isWrite = ({ method }) => method === "PUT";
const isRead = ({ method }) => method === "GET";

/** Each fault, the requests it can hit, and what it does to one. */
export const NETWORK_FAULTS = {
  "500 InternalError": { hit: () => s3Error(500, "InternalError") },
  "503 SlowDown": { hit: () => s3Error(503, "SlowDown") },
  "409 on a conditional write": { on: isWrite, hit: () => s3Error(409, "ConditionalRequestConflict") },
  "reset in mid-body": {
    on: isRead,
    hit: async (call, forward, response) => {
      const { status, headers, body } = await forward(call);
      response
        .writeHead(status, headers)
        .write(body.subarray(0, body.length >> 1), () => response.socket?.resetAndDestroy());
    },
  },
  stall: { hit: () => undefined },
  "stall in mid-body": {
    on: isRead,
    hit: async (call, forward, response) => {
      const { status, headers, body } = await forward(call);
      response.writeHead(status, headers).write(body.subarray(0, body.length >> 1));
    },
  },
  "corrupted upload": {
    on: isWrite,
    hit: (call, forward, _response, random) => forward({ ...call, body: withFlippedBit(call.body, random) }),
  },
  "corrupted reply": {
    on: isRead,
    mayStop: true,
    hit: async (call, forward, _response, random) => {
      const reply = await forward(call);
      return { ...reply, body: withFlippedBit(reply.body, random) };
    },
  },
  "write succeeds, reply lost": {
    on: isWrite,
    hit: async (call, forward, response) => {
      await forward(call);
      response.destroy();
    },
  },
  "expired credentials": { mayStop: true, hit: () => s3Error(400, "ExpiredToken") },
};

/** A relay that hits one of the first requests it can with the fault, and after that one in three. */
export function startFaultyRelay(server, { on = () => true, hit }, random, onHit) {
  let hits = 0;
  // Without a limit, six hits in a row would outlast the retries now and then.
  const mostHits = 4;
  let skip = random.below(3);
  return startRelay(server, (call, forward, response) => {
    if (!on(call) || skip-- > 0 || hits === mostHits || (hits > 0 && random.below(3) > 0)) return forward(call);
    hits++;
    onHit();
    return hit(call, forward, response, random);
  });
}
