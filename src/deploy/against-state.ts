import type { TfvarsOutcome } from "../releases/compare/outcome.ts";
import { compareWithStored, type PackageReport } from "../releases/compare/package-report.ts";
import { FOREIGN } from "../releases/running/configured.ts";
import { readManifest } from "../store/records/manifests.ts";
import type { Store } from "../store/store.ts";
import { mapConcurrently } from "../system/concurrency.ts";
import type { DeployResult } from "./deploy.ts";

/** Measures the packages against what the functions had. tfvars may be ahead of that, as after an `up` that stopped. */
export async function againstState(
  built: TfvarsOutcome,
  { before: uses, verification }: Pick<DeployResult, "before" | "verification">,
  store: Store,
): Promise<TfvarsOutcome> {
  if (uses === undefined) return built;
  const packages = await mapConcurrently(built.packages, store.concurrency, async (report): Promise<PackageReport> => {
    const { name, digest } = report;
    if (digest === undefined) return report;
    const own = uses.filter((use) => use.name === name);
    const previous = own.find((use) => use.digest !== digest)?.digest;
    const uncompared = { ...report, previousSize: undefined, changes: undefined };
    if (own.length === 0) {
      const isCreated = verification?.verdicts.some(({ use }) => use.name === name) ?? report.status === "created";
      return { ...uncompared, status: isCreated ? "created" : "unchanged" };
    }
    if (previous === undefined) return { ...uncompared, status: "unchanged" };
    if (previous === FOREIGN) return { ...uncompared, status: "updated" };
    if (previous === built.baseline?.packages.get(name)?.digest || report.artifact?.kind === "image")
      return { ...report, status: "updated" };
    const { previousSize, changes } = await compareWithStored(
      store,
      name,
      previous,
      await readManifest(store, name, digest),
    );
    return { ...report, status: "updated", previousSize, changes };
  });
  const isOther = packages.some((report, index) => report.status !== built.packages[index]?.status);
  const baseline = isOther && built.baseline ? { ...built.baseline, source: "deployment" as const } : built.baseline;
  return { ...built, baseline, packages };
}
