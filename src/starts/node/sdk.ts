import type { Target } from "../../aws/lambda/runtimes.ts";

/** Without a runtime, the code must run on any that Lambda still creates functions for. */
const DEFAULT_NODE = 20;

// The clients, and the helpers that are documented for use with them. The rest of what the runtime holds may change.
const IN_RUNTIME =
  /^@aws-sdk\/(client-.+|lib-.+|credential-provider.+|s3-request-presigner|s3-presigned-post|util-dynamodb|types)$/;

export function nodeVersionOf({ runtime }: Target): number {
  return Number(/^nodejs(\d+)/.exec(runtime ?? "")?.[1] ?? DEFAULT_NODE);
}

/** Matches imports of the AWS SDK that this version of the runtime comes with. */
export function sdkPattern(node: number): RegExp {
  return node < 18 ? /^aws-sdk(\/|$)/ : /^@aws-sdk\//;
}

export function runtimeHas(name: string, node: number): boolean {
  return node < 18 ? name === "aws-sdk" : IN_RUNTIME.test(name);
}
