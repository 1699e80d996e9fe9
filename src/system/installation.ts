import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";

let stamp: string | undefined;

/** Differs once lambda-ship is installed anew, even at the same version. For caches of what its own code has decided. */
export function installationStamp(): string {
  if (stamp !== undefined) return stamp;
  const { size, ctimeMs } = statSync(fileURLToPath(import.meta.url));
  stamp = `${size} ${ctimeMs}`;
  return stamp;
}
