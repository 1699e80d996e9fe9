import crypto from "node:crypto";

export function sha256(data: Uint8Array | string, encoding: "hex" | "base64" = "hex"): string {
  // The one-shot form, from Node 20.12, is twice as fast on small inputs.
  return crypto.hash?.("sha256", data, encoding) ?? crypto.createHash("sha256").update(data).digest(encoding);
}
