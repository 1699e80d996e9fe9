// Decides, before anything changes, what `deploy` does to each function.

import { LATEST } from "../../aws/lambda/arn.ts";
import type { LiveCode } from "../../aws/lambda/replies.ts";
import { differingSettings } from "../../aws/lambda/settings.ts";
import type { Pointer } from "../../releases/pointer.ts";
import {
  type ConfiguredFunction,
  FOREIGN,
  type Lookup,
  routesOfConfigured,
  toUse,
} from "../../releases/running/configured.ts";
import { type Evidence, readEvidence, releaseWithHash } from "../../releases/running/evidence.ts";
import { hashInLambda } from "../../releases/running/match.ts";
import { CONCURRENT_READS } from "../../releases/running/observe.ts";
import type { LiveRoute } from "../../releases/running/serving.ts";
import type { Artifact, Artifacts } from "../../store/artifact.ts";
import type { Deployment } from "../../store/records/deployments.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import type { IgnoredRule } from "../../workspace/ignored-rules.ts";
import { isShifted } from "../../workspace/traffic.ts";
import type { FunctionSubject } from "../verify/subjects.ts";

export interface Surveyed extends ConfiguredFunction {
  latest: LiveCode;
  artifact: Artifact;
  /** The hash that it should have. */
  expected: string;
  /** What `$LATEST` goes back to on a failure: its own code, or after a deploy that was killed, its alias's. */
  earlier: LiveCode;
  /** Of that code. */
  digest: string;
  routes: LiveRoute[];
  /** The alias that its package's `traffic` names. */
  shifted: LiveRoute | undefined;
  setsCode: boolean;
  /** Whether that alias has to go to a version with other code or settings. */
  shifts: boolean;
}

export interface Survey extends Lookup {
  store: Store;
  artifacts: Artifacts;
  pointer: Pointer;
  last: Deployment | undefined;
  ignore: readonly IgnoredRule[];
}

/** Those of `functions` that exist. */
export function surveyFunctions(functions: readonly ConfiguredFunction[], survey: Survey): Promise<Surveyed[]> {
  let onRecord: Promise<Evidence> | undefined;
  const evidence = (): Promise<Evidence> => {
    onRecord ??= readEvidence(survey.workspace, survey.store);
    return onRecord;
  };
  const existing = functions.flatMap(({ latest, ...one }) => (latest ? { ...one, latest } : []));
  return mapConcurrently(existing, CONCURRENT_READS, (one) => surveyFunction(one, survey, evidence));
}

async function surveyFunction(
  found: ConfiguredFunction & { latest: LiveCode },
  { workspace, reader, artifacts, pointer, last, ignore }: Survey,
  evidence: () => Promise<Evidence>,
): Promise<Surveyed> {
  const { name, arn, latest } = found;
  const artifact = artifacts.get(name) as Artifact;
  const expected = hashInLambda(artifact);
  const setsCode = [latest, latest.published ?? latest].some(({ hash, failure }) => hash !== expected || failure);
  const deployed = pointer.artifacts.get(name);

  // Aliases are listed at 15 functions a second, so not for one that had none and keeps its code.
  const recorded = last?.functions?.find((one) => one.arn === arn && one.package === name);
  const isSettled = !setsCode && recorded?.aliases?.length === 0 && deployed?.digest === artifact.digest;
  const { routes } = await reader.read({ ...routesOfConfigured(found, workspace, ignore), hasVersions: !isSettled });
  const shifted = routes.find((route) => isShifted(workspace, name, route.arn));
  const shifts = shifted !== undefined && (setsCode || !servesLatest(shifted, latest));

  const earlier = (setsCode ? undefined : shifted?.shares[0]?.code) ?? latest;
  const known = [artifact, deployed].find((one) => one && hashInLambda(one) === earlier.hash);
  const digest =
    known?.digest ?? releaseWithHash(name, earlier.hash, await evidence())?.packages[name]?.digest ?? FOREIGN;
  return { ...found, artifact, expected, earlier, digest, routes, shifted, setsCode, shifts };
}

function servesLatest({ shares: [main, other] }: LiveRoute, latest: LiveCode): boolean {
  return other === undefined && main?.version !== LATEST && isSameVersion(main?.code, latest);
}

export function isSameVersion(code: LiveCode | undefined, latest: LiveCode): boolean {
  return code?.hash === latest.hash && differingSettings(code, latest).length === 0;
}

export function changes({ setsCode, shifts }: Surveyed): boolean {
  return setsCode || shifts;
}

export function asFound(one: Surveyed): PackageUse {
  return toUse(one, one.artifact, { digest: one.digest });
}

/** As it should be, with `version` behind its `traffic` alias. Its aliases are known, and are not listed again. */
export function toSubject(one: Surveyed, version = one.shifted?.alias?.version): FunctionSubject {
  const { arn, routes, artifact } = one;
  return { arn, routes, hasVersions: false, otherAliases: () => "nobody", use: toUse(one, artifact, { version }) };
}
