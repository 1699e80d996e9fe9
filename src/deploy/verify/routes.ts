// Judges the aliases of a function, and the resources that call one of its versions.

import { LATEST, qualifierOf, shortNameOf } from "../../aws/lambda/arn.ts";
import { isConfigured } from "../../releases/running/configured.ts";
import { releaseWithHash } from "../../releases/running/evidence.ts";
import { followsReleases } from "../../releases/running/routes.ts";
import { type LiveRoute, type Share, servedBy } from "../../releases/running/serving.ts";
import { awaitWarmUp, type WarmedRoute } from "../../releases/running/warm-up.ts";
import { warn } from "../../system/progress.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { textOf } from "../../terraform/resource.ts";
import { isShifted } from "../../workspace/traffic.ts";
import { moveCommand } from "../change/aliases.ts";
import type { Inspection } from "./inspection.ts";
import { judgeLayers } from "./layers.ts";
import { adviseShift, judgeShifted } from "./shifted.ts";
import type { FunctionSubject } from "./subjects.ts";
import { type Fault, failed, isArtifact, missing, notApplied, type Verdict } from "./verdict.ts";

/** An alias or a resource that stays on other code on purpose. */
export interface PinnedRoute {
  /** Null for an alias that is not in Terraform's state. */
  address: string | null;
  arn: string;
  package: string;
  version: string;
  /** Null if no release has its code. */
  release: string | null;
}

export interface JudgedRoute {
  route: LiveRoute;
  verdict?: Verdict;
  pinned?: PinnedRoute;
}

type Lambda = FunctionSubject & { expected: string };

export async function judgeRoute(lambda: Lambda, found: LiveRoute, inspection: Inspection): Promise<JudgedRoute> {
  const { use, expected } = lambda;
  const { reader, evidence, host } = inspection;
  const address = found.address ?? shortNameOf(found.arn);
  const isNew = isArtifact(found.shares[0]?.code?.hash, expected, use);
  const route: WarmedRoute = isNew && followsReleases(found) ? await awaitWarmUp(reader, found, address, host) : found;
  const [main] = route.shares;
  if (!followsReleases(route) && main && servedBy(route).some(({ code }) => code?.hash !== expected)) {
    const { version, code } = servedBy(route).find((one) => one.code?.hash !== expected) as Share;
    const release = releaseWithHash(use.name, code?.hash, await evidence())?.id ?? null;
    return { route, pinned: { address: route.address ?? null, arn: route.arn, package: use.name, version, release } };
  }
  const fault = main && !followsReleases(route) ? undefined : await findFault(lambda, route, inspection);
  if (fault === undefined && otherShare(route, expected) > 0)
    warn(host, "alias-routing", `${address}: ${describeShare(route, expected)}, which its configuration allows`);
  return {
    route,
    verdict: { kind: route.kind, address, arn: route.arn, use, expected, actual: main?.code?.hash, fault },
  };
}

async function findFault(lambda: Lambda, route: WarmedRoute, inspection: Inspection): Promise<Fault | undefined> {
  const { use, expected } = lambda;
  const { up } = inspection;
  const [main] = route.shares;
  if (main?.code === undefined) return missing(use, up);
  const failure = route.failure ?? main.code.failure;
  if (failure !== undefined) return failed(failure, up);
  const isOurs = route.mover === "other" && isShifted(inspection.workspace, use.name, route.arn);
  const unshifted = isOurs ? await judgeShifted(lambda, route, inspection) : undefined;
  if (unshifted) return unshifted;

  // Weights that Terraform leaves to something else are that one's canary, as long as the new version gets requests.
  const allowsCanary = route.mover === "terraform" && route.weights === undefined && main.share > 0;
  const served = allowsCanary ? [main] : servedBy(route);
  const hasCode = served.every(({ code }) => isArtifact(code?.hash, expected, use));
  const layerFault = hasCode ? await judgeLayers(use, main.code, inspection) : undefined;
  if (hasCode && layerFault === undefined) return undefined;
  if (!hasCode && use.digest !== use.artifact.digest) return notApplied(up);

  const message = layerFault?.message ?? describeShare(route, expected);
  const isTerraforms = route.kind === "alias" && route.mover === "terraform";
  const status = isTerraforms ? (layerFault?.status ?? "drifted") : "not-serving";
  const earlier = hasCode || served.length > 1 ? undefined : await movedBackTo(lambda, route, inspection);
  if (earlier !== undefined) {
    const rollback = (id: string): string => commandLine(`rollback ${id} --apply`, inspection.workspace);
    return {
      status,
      message: `it was moved back to release ${earlier}: ${message}`,
      fix: `finish going back with ${rollback(earlier)}; or undo the move with ${rollback(inspection.release)}`,
    };
  }
  if (isOurs) return { status, message, fix: await adviseShift(use, inspection) };
  if (isConfigured(use))
    return { status, message, fix: `give the package traffic: { alias: ${qualifierOf(route.arn)} }, and run ${up}` };
  if (route.mover === "other") {
    const move = moveCommand(route.arn, textOf(use.resource, "version") ?? LATEST);
    return { status, message, fix: `let whatever moves this alias do so, such as CodeDeploy; or by hand: ${move}` };
  }
  const effect = main.code.hash === expected ? "restores the routing that Terraform declares" : "moves it";
  return { status, message, fix: layerFault?.fix ?? `run ${up}, which ${effect}` };
}

/** The release that an alias serves, if it had got the one in tfvars, and so was moved back since. */
async function movedBackTo(
  { arn, use }: Lambda,
  route: LiveRoute,
  inspection: Inspection,
): Promise<string | undefined> {
  if (route.kind !== "alias" || route.alias?.version === LATEST) return undefined;
  const evidence = await inspection.evidence();
  const [last] = evidence.timeline.deployments;
  const wasVerified =
    last?.release === inspection.release &&
    (last.functions?.find((one) => one.arn === arn)?.aliases?.some(({ name }) => name === qualifierOf(route.arn)) ??
      true);
  const wasApplied = route.mover === "terraform" && route.applied === textOf(use.resource, "version");
  const release = releaseWithHash(use.name, servedBy(route)[0]?.code?.hash, evidence);
  const isEarlier = release !== undefined && !evidence.timeline.isRolledBack(release.id);
  return isEarlier && (wasVerified || wasApplied) ? release.id : undefined;
}

function otherShare({ shares }: LiveRoute, expected: string): number {
  return shares.reduce((sum, { share, code }) => (code?.hash === expected ? sum : sum + share), 0);
}

function describeShare(route: LiveRoute, expected: string): string {
  if (route.kind === "reference") return `it calls version ${qualifierOf(route.arn)}, which has other code`;
  return `${Number((otherShare(route, expected) * 100).toFixed(2))}% of its requests go to a version with other code`;
}
