import type { Store } from "../store/store.ts";
import type { Tfvars } from "../terraform/tfvars/text.ts";
import { listingPackages, withoutListing } from "../workspace/functions.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { readPointer } from "./pointer.ts";

/** What a stack should run, as one command sees it. */
export interface Goal extends Tfvars {
  /** The packages whose artifacts are those deployed earlier, whatever the sources would build. */
  carried?: readonly string[];
  /** The packages whose functions the command neither changes nor looks at. Their last record stands. */
  unjudged?: readonly string[];
}

/** The entries of `tfvars` for Terraform's packages, and the pointer's for those that list their functions. */
export async function withPointer(workspace: Workspace, store: Store, tfvars: Tfvars | undefined): Promise<Goal> {
  if (tfvars && listingPackages(workspace).length === 0) return tfvars;
  const pointer = await readPointer(workspace, store);
  const own = withoutListing(workspace, tfvars?.artifacts ?? new Map());
  const isCarried = (name: string): boolean => !own.has(name) && workspace.packages.some((pkg) => pkg.name === name);
  const carried = [...pointer.artifacts].filter(([name]) => isCarried(name));
  return {
    ...tfvars,
    stack: workspace.stack,
    artifacts: new Map([...own, ...carried]),
    pinned: [...(tfvars?.pinned ?? []).filter((name) => own.has(name)), ...pointer.pinned.filter(isCarried)],
    carried: carried.map(([name]) => name),
  };
}

/** For a command that works through Terraform. The functions that the config lists keep what `deploy` gave them. */
export async function goalOfTerraform(workspace: Workspace, store: Store, tfvars: Tfvars): Promise<Goal> {
  return { ...(await withPointer(workspace, store, tfvars)), unjudged: listingPackages(workspace) };
}

/** Whether this checkout's commit describes the goal. */
export function isBuiltHere({ artifacts, pinned, carried = [] }: Goal): boolean {
  return pinned.every((name) => carried.includes(name)) && (carried.length === 0 || carried.length < artifacts.size);
}
