import { resolve } from "node:path";
import { closureOf, lookUp } from "../lockfiles/signature.ts";
import type { BundleJob } from "./job.ts";
import type { PackageMap } from "./package-map.ts";

const TYPICAL_BUNDLE = 300_000;

/** Starts on what is likely to follow a pass, while esbuild runs. Only the time depends on whether that is so. */
export function getAhead({ context, checkout, earlierReads }: BundleJob, packages: PackageMap, entries: number): void {
  context.expectOutput?.(packages.installs.length > 0 ? entries * TYPICAL_BUNDLE : 0);
  const names = earlierReads.flatMap(([kind, root = "", from = "", name = ""]) => {
    const lockfile = packages.lockfiles.find((each) => each.root === resolve(checkout.root, root));
    const locked = kind === "bundled" && from && lockfile && lookUp(lockfile, resolve(lockfile.root, from), name);
    return lockfile && locked && locked.kind === "packages" ? [...closureOf(lockfile, locked.ids).names] : [];
  });
  // The check after the pass meets the same failure.
  packages.checkAhead(new Set(names)).catch(() => {});
}
