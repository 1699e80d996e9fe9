import type { Host } from "../system/progress.ts";
import type { StoreSettings } from "../workspace/workspace.ts";
import { LocalStore } from "./local-store.ts";
import type { Store } from "./store.ts";

/** Fails here, before any work, if the store cannot be used. */
export async function openStore(settings: StoreSettings, host: Host): Promise<Store> {
  if (settings.kind === "local") return new LocalStore(settings.folder);
  const { openS3Store } = await import("./s3/s3-store.ts");
  return openS3Store(settings, host);
}
