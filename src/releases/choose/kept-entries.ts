import { type Artifact, type Artifacts, isSameArtifact } from "../../store/artifact.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { type Host, warn } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { otherStack, ownOnly, readOwnTfvars } from "../../terraform/tfvars/file.ts";
import type { Tfvars } from "../../terraform/tfvars/text.ts";
import { sourceOf } from "../../workspace/stack-source.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";

/** The tfvars entries of the packages that `--only` leaves alone, as far as the store confirms them. */
export async function confirmKeptEntries(
  workspace: Workspace,
  store: Store,
  selected: readonly Package[],
  found: Tfvars | undefined,
): Promise<Map<string, Artifact>> {
  const kept = new Map<string, Artifact>();
  const others = workspace.packages.filter((pkg) => !selected.includes(pkg));
  // A protected stack's tfvars may hold a promotion that awaits approval.
  if (others.length === 0 || sourceOf(workspace)) return kept;
  if (found && found.stack !== workspace.stack) throw otherStack(workspace, found);

  const entries = ownOnly(found, workspace)?.artifacts;
  await mapConcurrently(others, store.concurrency, async ({ name }) => {
    const entry = entries?.get(name);
    const stored = entry && (entry.kind === "image" ? entry : await store.findArtifact(name, entry.digest));
    if (entry && stored && isSameArtifact(entry, stored)) kept.set(name, stored);
  });
  return kept;
}

/** The tfvars entries of the config's packages, other than `chosen`. Another stack's file has none to keep. */
export function keepOtherEntries(
  workspace: Workspace,
  store: Store,
  chosen: Artifacts,
): Promise<Map<string, Artifact>> {
  const selected = workspace.packages.filter(({ name }) => chosen.has(name));
  return confirmKeptEntries(workspace, store, selected, readOwnTfvars(workspace));
}

export function warnOfKept(id: string, names: readonly string[], host: Host): void {
  if (names.length === 0) return;
  const their = names.length === 1 ? "its entry is" : "their entries are";
  warn(host, "release-lacks-package", `release ${id} lacks ${listSome(names.toSorted().map(quote))}; ${their} kept`);
}
