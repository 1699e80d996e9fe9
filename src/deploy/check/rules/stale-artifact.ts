import { type Artifact, type Artifacts, isSameArtifact } from "../../../store/artifact.ts";
import { PLANNING_ONLY } from "../../../store/store.ts";
import { quote } from "../../../system/text.ts";
import { findPackageUses } from "../../../terraform/package-use.ts";
import { CODE_ARGUMENTS, holdsCode } from "../../../terraform/resource.ts";
import { SIGNING_JOB } from "../../../terraform/signing.ts";
import type { Expectations, Fault, RuleContext } from "./rule.ts";
import { sendsCode } from "./rule.ts";

type Staleness = Pick<Fault, "message" | "fix">;

const VARIABLE = "var.lambda_artifacts";
const REPLAN = "plan again, with the tfvars file that lambda-ship wrote for this stack";

export function staleArtifact({ plan, evaluator, artifacts, expected }: RuleContext): Fault[] {
  const faults = new Map<string, Fault>();
  const add = (address: string, staleness: Staleness | undefined): void => {
    if (staleness && !faults.has(address)) faults.set(address, { level: "error", address, ...staleness });
  };
  const holders = plan.resources.filter(holdsCode);
  for (const resource of [...holders, ...plan.resources.filter(({ type }) => type === SIGNING_JOB)]) {
    const places = ["s3_object_version", "filename", "image_uri", "source"].map((name) => resource.values[name]);
    const marked = JSON.stringify(places).includes(PLANNING_ONLY);
    if (marked) add(resource.address, planningOnly(expected?.command("build") ?? "lambda-ship build"));
  }
  if (expected === undefined) return [...faults.values()];

  const given = artifacts ?? expected.tfvars?.artifacts ?? new Map();
  for (const { resource, name, artifact, digest } of findPackageUses(plan.resources, given)) {
    // `deploy` sets that code, so the plan's should be frozen.
    if (expected.functions.has(name)) continue;
    if (digest === artifact.digest) add(resource.address, findStaleness(expected, name, artifact, sendsCode(resource)));
    else if (CODE_ARGUMENTS.some((argument) => evaluator.ignoresChanges(resource, argument))) {
      add(resource.address, {
        message: `ignore_changes keeps it on an older artifact of the package ${quote(name)}`,
        fix: "remove the code's arguments from ignore_changes",
      });
    } else if (artifacts === undefined) add(resource.address, otherArtifact(name));
    // Otherwise it does not take its code from the variable, and that is allowed.
  }
  if (artifacts) add(VARIABLE, findWrongFile(expected, artifacts));
  return [...faults.values()];
}

/** Why the file as a whole is not the one to apply. */
export function findWrongFile(expected: Expectations, given: Artifacts): Staleness | undefined {
  const { tfvars, stack, packages, command } = expected;
  const isGiven = (file: Artifacts): boolean =>
    file.size === given.size &&
    [...file].every(([name, own]) => given.has(name) && isSameArtifact(own, given.get(name) as Artifact));
  if (tfvars && isGiven(tfvars.artifacts)) {
    if (tfvars.planningOnly) return planningOnly(command("build"));
    if (tfvars.stack !== stack) {
      return {
        message: `its file was written for ${tfvars.stack === null ? "no stack" : `the stack ${quote(tfvars.stack)}`}`,
        fix: `run ${command("build")} and plan again, or choose the right stack with --stack`,
      };
    }
    // A release that was chosen on purpose may be older than a package.
    if (tfvars.pinned.length > 0) return undefined;
  }
  const absent = [...packages.keys()].filter((name) => !given.has(name));
  if (absent.length === 0) return undefined;
  return {
    message: `it lacks ${absent.map(quote).join(", ")}, which the config has`,
    fix: `run ${command("build")}, and plan again`,
  };
}

/** Why `given` is not the artifact to deploy. `isRead` says whether Lambda is about to fetch it. */
export function findStaleness(
  expected: Expectations,
  name: string,
  given: Artifact,
  isRead: boolean,
): Staleness | undefined {
  const { tfvars, buckets, command } = expected;
  const wanted = expected.wanted.get(name);
  const label = `the package ${quote(name)}`;
  const build = `run ${command("build")}, and plan again`;
  const own = tfvars?.stack === expected.stack && !tfvars.planningOnly ? tfvars.artifacts.get(name) : undefined;
  const isOwnCurrent = own !== undefined && wanted?.artifact !== undefined && isSameArtifact(own, wanted.artifact);
  const fix = isOwnCurrent ? REPLAN : build;

  if ((given.kind === "image" ? given.uri : given.kind === "s3" ? given.version : given.path).includes(PLANNING_ONLY)) {
    return planningOnly(command("build"));
  }
  const isInStore =
    given.kind === "s3"
      ? buckets.some((bucket) => given.bucket === bucket.name && given.key.startsWith(`${bucket.prefix}/${name}/`))
      : given.kind === "image" || buckets.length === 0;
  if (!isInStore) {
    return {
      message: `its artifact of ${label} is in another store than this stack's: the plan uses another stack's file, or an old one`,
      fix: `${fix}; or choose the right stack with --stack`,
    };
  }
  if (wanted === undefined) {
    return own && tfvars?.pinned.includes(name)
      ? undefined
      : { message: `${label} is no longer in the config`, fix: build };
  }
  if (wanted.digest !== given.digest) {
    if (!isOwnCurrent) return { message: `the sources of ${label} have changed since the last build`, fix };
    return otherArtifact(name);
  }
  if (isRead && given.kind === "s3" && !(wanted.artifact && isSameArtifact(wanted.artifact, given))) {
    return { message: `the store no longer has the planned object version of ${label}`, fix };
  }
  return undefined;
}

function otherArtifact(name: string): Staleness {
  return {
    message: `the plan has another artifact of the package ${quote(name)} than the tfvars file has now`,
    fix: REPLAN,
  };
}

function planningOnly(build: string): Staleness {
  return {
    message: "the plan uses a file of lambda-ship preview --var-file, which is for planning only",
    fix: `to apply, run ${build} and plan again without that file`,
  };
}
