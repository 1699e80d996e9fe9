import type { AliasConfiguration, FunctionConfiguration, GetFunctionResponse } from "@aws-sdk/client-lambda";
import { toVersionSettings, type VersionSettings } from "./settings.ts";

/** What Lambda has at an ARN. */
export interface LiveCode {
  /** As Lambda reports it. */
  arn: string | undefined;
  /** The zip's base64 SHA-256, or the image's hex digest. */
  hash: string;
  /** Undefined for a zip. */
  imageUri: string | undefined;
  /** Where the zip can be downloaded for the next ten minutes. The URL is a secret. */
  location: string | undefined;
  isSigned: boolean;
  layers: readonly string[];
  settings: VersionSettings;
  /** Why the function cannot run or was not updated, if that is so. */
  failure: string | undefined;
  /** Whether Lambda reads the code from the bucket, rather than from a copy. */
  readsFromBucket: boolean;
  /** The KMS key that encrypts its zip. */
  sourceKey: string | undefined;
  /** Whether it runs on Managed Instances, where `$LATEST.PUBLISHED` serves in place of `$LATEST`. */
  isManaged: boolean;
  published?: LiveCode | undefined;
}

/** The share of an alias's requests that goes to each version besides its own. */
export type Weights = Readonly<Record<string, number>>;

export interface LiveAlias {
  arn: string;
  version: string;
  weights: Weights;
  /** Changes with every update. An update that gives it fails if someone else has moved the alias since. */
  revisionId: string | undefined;
}

const CANNOT_RUN = ["Failed", "Deactivating", "Deactivated", "Deleting"];

export function toLiveCode({ Configuration: configuration = {}, Code: code = {} }: GetFunctionResponse): LiveCode {
  const imageDigest = [code.ImageUri, code.ResolvedImageUri].map((uri) => uri?.split("@sha256:")[1]).find(Boolean);
  return {
    arn: configuration.FunctionArn,
    imageUri: code.ImageUri?.includes("@") ? code.ImageUri : (code.ResolvedImageUri ?? code.ImageUri),
    location: code.Location,
    isSigned: configuration.SigningJobArn !== undefined,
    hash: imageDigest ?? configuration.CodeSha256 ?? "",
    layers: (configuration.Layers ?? []).flatMap(({ Arn }) => Arn ?? []),
    settings: toVersionSettings(configuration),
    failure: failureOf(configuration),
    readsFromBucket: code.ResolvedS3Object !== undefined,
    sourceKey: code.SourceKMSKeyArn,
    isManaged: configuration.CapacityProviderConfig !== undefined,
  };
}

export function toLiveAlias(
  arn: string,
  { FunctionVersion, RoutingConfig, RevisionId }: AliasConfiguration,
): LiveAlias {
  return {
    arn,
    // An alias's name is a qualifier of its version, too.
    version: FunctionVersion ?? arn.slice(arn.lastIndexOf(":") + 1),
    weights: RoutingConfig?.AdditionalVersionWeights ?? {},
    revisionId: RevisionId,
  };
}

function failureOf(configuration: FunctionConfiguration): string | undefined {
  const { State: state = "Active", StateReasonCode: code, StateReason, LastUpdateStatusReason } = configuration;
  // The next request wakes a function that is inactive only because it was idle.
  const isBroken = state === "Inactive" ? code !== undefined && code !== "Idle" : CANNOT_RUN.includes(state);
  if (isBroken) return `it is ${state}${code ? ` (${code})` : ""}: ${StateReason ?? "no reason given"}`;
  if (configuration.LastUpdateStatus !== "Failed") return undefined;
  return `its last update failed: ${LastUpdateStatusReason ?? "no reason given"}`;
}
