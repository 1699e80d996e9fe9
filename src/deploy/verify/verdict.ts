import type { LiveCode } from "../../aws/lambda/replies.ts";
import { isConfigured } from "../../releases/running/configured.ts";
import { shellWord } from "../../system/text.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import type { Subject } from "./subjects.ts";

export interface Fault {
  status: "drifted" | "not-applied" | "not-serving" | "missing" | "failed";
  message: string;
  fix: string;
}

export interface Verdict extends Subject {
  /** A `reference` is a resource that calls a numbered version. It and an alias have their function's `use`. */
  kind: "function" | "layer" | "alias" | "reference";
  address: string;
  /** The hash that it should have. */
  expected: string;
  actual: string | undefined;
  /** Undefined if it is live. */
  fault: Fault | undefined;
}

/** In each of these, `up` is the command that deploys this stack. */
export function missing(use: PackageUse, up: string): Fault {
  if (isConfigured(use)) {
    const fix = "have the infrastructure's Terraform create it, or correct the config or the credentials";
    return { status: "missing", message: "the config names it, but Lambda does not have it", fix };
  }
  const message = "it is in Terraform's state, but not in Lambda";
  return { status: "missing", message, fix: `run ${up}, which creates it again` };
}

export function failed(reason: string, up: string): Fault {
  return { status: "failed", message: reason, fix: `correct that, and run ${up}` };
}

export function notApplied(up: string): Fault {
  return {
    status: "not-applied",
    message: "Terraform's state names another artifact than tfvars does",
    fix: `run ${up}; if that plans no change here, remove the code's arguments from ignore_changes`,
  };
}

/** A signed function's hash is that of the object in the state, whichever artifact was signed. */
export function isArtifact(hash: string | undefined, expected: string, use: PackageUse): boolean {
  return hash === expected && (!use.isSigned || use.digest === use.artifact.digest);
}

export function judgeLayer(use: PackageUse, expected: string, hash: string | undefined, up: string): Fault | undefined {
  if (hash === undefined) return missing(use, up);
  if (isArtifact(hash, expected, use)) return undefined;
  if (use.digest !== use.artifact.digest) return notApplied(up);
  return {
    status: "drifted",
    message: "this version was published from other bytes than the artifact's",
    fix: `pass the artifact's object version to the layer, and run ${up} -- -replace=${shellWord(use.resource.address)}`,
  };
}

/** Judges the code of `$LATEST`, and on Managed Instances of `$LATEST.PUBLISHED`. */
export function judgeCode(use: PackageUse, expected: string, latest: LiveCode, up: string): Fault | undefined {
  const failure = latest.failure ?? latest.published?.failure;
  if (failure !== undefined) return failed(failure, up);
  const isLatestRight = isArtifact(latest.hash, expected, use);
  if (isLatestRight && (latest.published ?? latest).hash === expected) return undefined;
  if (use.digest !== use.artifact.digest) return notApplied(up);

  const fix = `run ${up}, which puts the ${use.isSigned ? "signed object" : "artifact"} back`;
  if (isLatestRight) return { status: "drifted", message: "$LATEST.PUBLISHED, which serves it, has other code", fix };
  if (isConfigured(use)) return { status: "drifted", message: "it has other code than was last deployed", fix };
  const prevention =
    use.artifact.kind !== "image" && !use.isSigned
      ? "; with code_sha256 set to the artifact's source_code_hash (AWS provider 6.27 and later), a plain apply does too"
      : "";
  return { status: "drifted", message: "its code was replaced outside Terraform", fix: fix + prevention };
}
