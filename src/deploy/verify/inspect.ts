import { LATEST, qualifierOf } from "../../aws/lambda/arn.ts";
import type { LiveCode } from "../../aws/lambda/replies.ts";
import { findStoredMisfit } from "../../build/target-fit.ts";
import { isConfigured } from "../../releases/running/configured.ts";
import { hashInLambda, liveHashOf, liveNeedsOf } from "../../releases/running/match.ts";
import { followsReleases } from "../../releases/running/routes.ts";
import type { LiveRoute } from "../../releases/running/serving.ts";
import { readSignedHash } from "../../releases/running/signed-code.ts";
import type { DeployedFunction } from "../../store/records/deployments.ts";
import { report } from "../../system/progress.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import { textOf } from "../../terraform/resource.ts";
import { isIgnored } from "../../workspace/ignored-rules.ts";
import type { Inspection } from "./inspection.ts";
import { judgeLayers } from "./layers.ts";
import { type JudgedRoute, judgeRoute } from "./routes.ts";
import type { FunctionSubject, Subject } from "./subjects.ts";
import { type Fault, judgeCode, judgeLayer, missing, type Verdict } from "./verdict.ts";

/** A function or layer, with all that was found out about it. */
export interface Inspected {
  verdict: Verdict;
  /** Undefined for a layer, and for a function that is gone. */
  latest: LiveCode | undefined;
  routes: JudgedRoute[];
}

export async function inspectLayer({ arn, use }: Subject, inspection: Inspection): Promise<Inspected> {
  const { workspace, reader, up } = inspection;
  const expected = (await readSignedHash(workspace, use)) ?? hashInLambda(use.artifact);
  const actual = await reader.layer(arn);
  const fault = judgeLayer(use, expected, actual, up);
  const verdict: Verdict = { kind: "layer", address: use.resource.address, arn, use, expected, actual, fault };
  return { verdict, latest: undefined, routes: [] };
}

export async function inspectFunction(subject: FunctionSubject, shared: Inspection): Promise<Inspected> {
  const { arn, use } = subject;
  const inspection = isConfigured(use) ? { ...shared, up: shared.deploy } : shared;
  const { workspace, reader, up, host } = inspection;
  const { address } = use.resource;
  const expected = (await readSignedHash(workspace, use)) ?? hashInLambda(use.artifact);
  const serving = await reader.read(subject, () => report(host, address, "working", "waiting for an update to end"));
  const { latest } = serving;
  const fault = latest
    ? ((await findUnfinished(use, latest, inspection)) ??
      judgeCode(use, expected, latest, up) ??
      (await judgeSettings(subject, latest, inspection)))
    : missing(use, up);
  const actual = latest?.hash === expected ? (latest.published ?? latest).hash : latest?.hash;
  const routes = serving.routes.map((route) => judgeRoute({ ...subject, expected }, route, inspection));
  return {
    verdict: { kind: "function", address, arn, use, expected, actual, fault },
    latest,
    routes: await Promise.all(routes),
  };
}

/** The pointer moves last, so a deploy that is under way, or was killed, leaves functions ahead of it. */
async function findUnfinished(use: PackageUse, { hash }: LiveCode, inspection: Inspection): Promise<Fault | undefined> {
  const { workspace, evidence, up } = inspection;
  if (!isConfigured(use) || hash === hashInLambda(use.artifact)) return undefined;
  const { timeline, releases } = await evidence();
  const attempt = timeline.openAttempt;
  const code = attempt?.outcome === undefined ? releases.get(attempt?.release ?? "")?.packages[use.name] : undefined;
  if (code === undefined || liveHashOf(code) !== hash) return undefined;
  return {
    status: "drifted",
    message: `it has the code of release ${attempt?.release}, whose deploy has not finished`,
    fix: `unless that is still running, finish it with ${commandLine(`deploy --release ${attempt?.release}`, workspace)}, or go back with ${up}`,
  };
}

/** The right code may still lack what it needs to run. */
async function judgeSettings({ use }: Subject, latest: LiveCode, inspection: Inspection): Promise<Fault | undefined> {
  const { workspace, store, goal, missingBlocks, ignore, up } = inspection;
  const { address } = use.resource;
  const layerFault = await judgeLayers(use, latest, inspection);
  if (layerFault) return layerFault;

  // The config describes today's sources, which a release that was chosen on purpose may predate.
  const isJudged = !goal.pinned.includes(use.name) && !isIgnored(ignore, "target-mismatch", address);
  const pkg = isJudged ? workspace.packages.find(({ name }) => name === use.name) : undefined;
  const misfit = pkg && (await findStoredMisfit(store, pkg, use.artifact.digest, latest.settings));
  if (misfit) return { status: "failed", ...misfit };

  const blocks = missingBlocks.filter((one) => one.address === address).map(({ block }) => block);
  if (blocks.length === 0) return undefined;
  const message = `it lacks the ${blocks.join(" and ")} that its configuration declares`;
  return { status: "not-applied", message, fix: `plan and apply again, or run ${up}` };
}

export function verdictsOf({ verdict, routes }: Inspected): Verdict[] {
  return [verdict, ...routes.flatMap((one) => one.verdict ?? [])];
}

/** What a deployment's record says of it. */
export function toRecord({ verdict: { arn, use, expected }, latest, routes }: Inspected): DeployedFunction {
  const known = { arn, package: use.name, ...(use.isSigned && { signedHash: expected }) };
  if (latest === undefined) return known;
  const all = routes.map(({ route }) => route);
  const served = all.find(followsReleases)?.shares[0];
  return {
    ...known,
    version: served?.version ?? textOf(use.resource, "version") ?? LATEST,
    ...liveNeedsOf(served?.code ?? latest),
    aliases: all.flatMap(toRecordedAlias),
    references: all.flatMap((one) => (one.kind === "reference" && followsReleases(one) ? (one.address ?? []) : [])),
  };
}

function toRecordedAlias({ arn, address, mover, alias }: LiveRoute): NonNullable<DeployedFunction["aliases"]> {
  if (alias === undefined) return [];
  const { version, weights } = alias;
  const known = { name: qualifierOf(arn), address, mover: mover === "unknown" ? "nobody" : mover, version } as const;
  return [Object.keys(weights).length > 0 ? { ...known, weights } : known];
}
