import { createHash, hash } from "node:crypto";

/** Of a SHA-256, in hex. */
export const HASH_LENGTH = 64;

export function sha256(data: Uint8Array | string, encoding: "hex" | "base64" = "hex"): string {
  // The one-shot form, from Node 20.12, is twice as fast on small inputs.
  return hash?.("sha256", data, encoding) ?? createHash("sha256").update(data).digest(encoding);
}
