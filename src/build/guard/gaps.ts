import type { LastBuild } from "../../builders/last-build/last-build.ts";
import type { Host } from "../../system/progress.ts";
import { listSome } from "../../system/text.ts";
import type { Workspace } from "../../workspace/workspace.ts";

/** Says in one line which packages can change without the guard's noticing. It is no warning: they build correctly. */
export function nameGaps(workspace: Workspace, { packages }: LastBuild, host: Host): void {
  const byGap = new Map<string, string[]>();
  for (const { name, before } of workspace.withStack(null).packages) {
    const built = packages.get(name);
    const gap = built && (built.gaps[0] ?? (before === undefined ? undefined : "its before line may read anything"));
    if (gap !== undefined) byGap.set(gap, [...(byGap.get(gap) ?? []), name]);
  }
  if (byGap.size === 0) return;
  const lists = [...byGap].map(([gap, names]) => `${listSome(names, 8)} (${gap})`);
  host.notify({ type: "text", text: `The guard cannot see every change to ${lists.join("; ")}.` });
}
