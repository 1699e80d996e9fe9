import { resolve } from "node:path";
import { closureOf, lookUp } from "../lockfiles/signature.ts";
import type { BundleJob } from "./job.ts";
import type { PackageMap } from "./package-map.ts";

const TYPICAL_BUNDLE = 300_000;

/** Starts on the work that is likely to follow a pass. A wrong guess costs only time, and a failure is met again there. */
export async function getAhead(
  { context, checkout, earlierReads }: BundleJob,
  packages: PackageMap,
  entries: number,
): Promise<void> {
  context.expectOutput?.(packages.installs.length > 0 ? entries * TYPICAL_BUNDLE : 0);
  const names = earlierReads.flatMap(([kind, root = "", from = "", name = ""]) => {
    const lockfile = packages.lockfiles.find((each) => each.root === resolve(checkout.root, root));
    const locked = kind === "bundled" && from && lockfile && lookUp(lockfile, resolve(lockfile.root, from), name);
    return lockfile && locked && locked.kind === "packages" ? [...closureOf(lockfile, locked.ids).names] : [];
  });
  await packages.checkAhead(new Set(names));
}
