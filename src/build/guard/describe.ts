import { ReadLog } from "../../archive/reads/log.ts";
import type { BuildContext } from "../../builders/builder.ts";
import { type BuildPlan, prepareBuild } from "../../builders/prepare.ts";
import type { ReadList } from "../../store/records/reads.ts";
import type { Package } from "../../workspace/workspace.ts";
import { fingerprintOf } from "../pipeline/fingerprint.ts";
import { lastListOf, retrace } from "../pipeline/records.ts";

export interface Description {
  /** Undefined for an image. */
  plan: BuildPlan | undefined;
  fingerprint: string | undefined;
  /** Where the builder only lists files: their digest. */
  digest: string | undefined;
}

/** What a package's inputs come to now. Runs no tool. `otherList` is for one that has never been traced in this checkout. */
export async function describe(
  pkg: Package,
  context: BuildContext,
  reads = new ReadLog(),
  otherList?: () => Promise<ReadList | undefined>,
): Promise<Description> {
  if (pkg.kind === "image") {
    const { readImageSources } = await import("../../builders/image/context.ts");
    const sources = await reads.during(() => pkg.recipe && readImageSources(pkg.recipe, context));
    return { plan: undefined, fingerprint: sources?.digest, digest: undefined };
  }
  const plan = await prepareBuild(pkg, context, reads);
  if (plan.inputs.values === undefined)
    return { plan, fingerprint: undefined, digest: (await context.inspector.manifestOf(await plan.run())).digest };
  const traced = plan.trace && (await retrace(plan.trace, lastListOf({ pkg, context }) ?? (await otherList?.()) ?? []));
  if (traced) reads.include(traced.reads);
  return { plan, fingerprint: fingerprintOf(pkg, plan.inputs.values, traced?.digest), digest: undefined };
}
