import { describeStack } from "../releases/gc/buckets.ts";
import { completeStoreOf } from "../releases/gc/references.ts";
import { locationOf } from "../store/open.ts";
import { type Host, warn } from "../system/progress.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { hasReleases } from "./top-level.ts";

/** A developer's role can write to the dev stack's prefix, and so decide what every stack there deploys. */
export async function warnOfSharedPrefix(workspace: Workspace, host: Host): Promise<void> {
  const own = workspace.allowsDev ? workspace.storeSettings() : undefined;
  if (own?.kind !== "s3") return;
  for (const other of [...workspace.stackNames, null].map((name) => workspace.withStack(name))) {
    const theirs = other.allowsDev ? undefined : completeStoreOf(other);
    if (theirs?.kind !== "s3" || locationOf(theirs) !== locationOf(own)) continue;
    if (other.stack === null && !(await hasReleases(other, { notify: () => {} }))) continue;
    const fix = "give the dev stack a store.prefix of its own, and developers config/iam/dev.json for that alone";
    warn(
      host,
      "dev-prefix-shared",
      `whoever may run dev can write to ${locationOf(own)}, from which ${describeStack(other.stack)} deploys\n  fix: ${fix}`,
    );
    return;
  }
}
