// A version's configuration, apart from its code. The values may be secrets: compare them, and never store or print one.

import type { FunctionConfiguration } from "@aws-sdk/client-lambda";
import { unqualified } from "./arn.ts";

export interface VersionSettings {
  runtime: string | undefined;
  handler: string | undefined;
  architecture: string;
  /** Undefined if these credentials may not decrypt them. */
  variables: Readonly<Record<string, string>> | undefined;
  /** Everything else as JSON, by the name of its argument in Terraform. */
  others: Readonly<Record<string, string>>;
}

export const VARIABLE_PREFIX = "environment.";

/** What differs between two versions whatever their settings, and what is compared by itself. */
const NOT_COMPARED =
  /^(Function(Name|Arn)|Description|Code(Size|Sha256)|ConfigSha256|LastModified|Version|RevisionId|State.*|LastUpdate.*|MasterArn|Signing.*|RuntimeVersionConfig|Runtime|Handler|Architectures|Environment|Layers)$/;

const ARGUMENTS: Readonly<Record<string, string>> = {
  KMSKeyArn: "kms_key_arn",
  FileSystemConfigs: "file_system_config",
  ImageConfigResponse: "image_config",
};

export function toVersionSettings(configuration: FunctionConfiguration): VersionSettings {
  const { Runtime: runtime, Handler: handler, Architectures, Environment, SnapStart, VpcConfig } = configuration;
  const compared = {
    ...configuration,
    SnapStart: SnapStart?.ApplyOn ?? "None",
    VpcConfig: [
      VpcConfig?.SubnetIds?.toSorted() ?? [],
      VpcConfig?.SecurityGroupIds?.toSorted() ?? [],
      VpcConfig?.Ipv6AllowedForDualStack ?? false,
    ],
  };
  const others = Object.entries(compared)
    .filter(([key]) => !NOT_COMPARED.test(key))
    .map(([key, value]) => [ARGUMENTS[key] ?? key.replace(/\B[A-Z]/g, "_$&").toLowerCase(), JSON.stringify(value)]);
  return {
    runtime,
    handler,
    architecture: Architectures?.[0] ?? "x86_64",
    variables: Environment?.Error ? undefined : (Environment?.Variables ?? {}),
    others: Object.fromEntries(others),
  };
}

interface Version {
  settings: VersionSettings;
  layers: readonly string[];
}

/**
 * The names of the settings that differ: Terraform's arguments, and `environment.NAME` for a variable. Of the layers
 * in `codeLayers`, by ARN without a version, another version counts as other code and not as another setting.
 */
export function differingSettings(a: Version, b: Version, codeLayers: readonly string[] = []): string[] {
  const [ours, theirs] = [a, b].map(({ settings: { runtime, handler, architecture, variables, others }, layers }) => {
    const attached = layers.map((arn) => (codeLayers.includes(unqualified(arn)) ? unqualified(arn) : arn));
    const named = Object.entries(variables ?? {}).map(([name, value]) => [VARIABLE_PREFIX + name, value]);
    const all = { runtime, handler, architectures: architecture, layers: attached.join(), ...others };
    return new Map(Object.entries({ ...all, ...Object.fromEntries(named) }));
  });
  const names = new Set([...(ours?.keys() ?? []), ...(theirs?.keys() ?? [])]);
  return [...names].filter((name) => ours?.get(name) !== theirs?.get(name));
}
