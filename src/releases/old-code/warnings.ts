import type { Store } from "../../store/store.ts";
import type { Host } from "../../system/progress.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type BuiltCode, watchForOldCode as watch } from "./in-build.ts";

export function watchForOldCode(workspace: Workspace, store: Store, host: Host): (code: BuiltCode) => Promise<void> {
  return watch(workspace, store, { allowOldCode: true }, host);
}
