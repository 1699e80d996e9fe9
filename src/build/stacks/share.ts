import { withScratch } from "../../system/files/scratch.ts";
import { selectPackages } from "../../workspace/packages.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { BuildOptions } from "../build.ts";
import type { Shard } from "../shard.ts";
import { SharedBuilds } from "./shared-builds.ts";

interface Selection {
  only?: readonly string[] | undefined;
  shard?: Shard | undefined;
}

export type StackShare = Selection & Pick<BuildOptions, "shared">;

/** Lends `work` the options with which each stack takes its part in one build. */
export function withSharedBuilds<T>(
  stacks: readonly Workspace[],
  { only, shard }: Selection,
  work: (shareOf: (stack: Workspace) => StackShare) => Promise<T>,
): Promise<T> {
  // Chosen among the packages of all stacks: one stack may lack a name, and a shared package belongs to one shard.
  const top = (stacks[0] as Workspace).withStack(null);
  const packages = top.packages.filter((pkg) => stacks.some((stack) => stack.packages.includes(pkg)));
  const selected = selectPackages({ ...top, packages }, only).filter(
    (_, index) => !shard || index % shard.count === shard.index - 1,
  );
  return withScratch((scratchFolder) => {
    const shared = new SharedBuilds(stacks, scratchFolder);
    return work((stack) => ({
      shared,
      only: (only ?? shard) && selected.filter((pkg) => stack.packages.includes(pkg)).map(({ name }) => name),
      shard: shard && { index: 1, count: 1 },
    }));
  });
}
