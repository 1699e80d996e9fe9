import type { Value } from "../../terraform/hcl/evaluate/values.ts";
import type { Condition } from "../read/conditions.ts";
import type { Instance } from "../read/instance.ts";

interface UseBase {
  /** The function or layer. */
  consumer: Instance;
  /** What makes its code, or the block that names code which Terraform does not make. It may be the consumer. */
  producer: Instance;
  /** What only passes the code along: an S3 object, or the blocks that push and look up an image. */
  between: Instance[];
  /** The argument that names the code: the producer's for a prebuilt zip, else the consumer's. */
  argument: string;
  condition: Condition | undefined;
}

/** A function or layer, and where its code comes from. */
export type Use = UseBase &
  (
    | { kind: "zipped" }
    | { kind: "prebuilt"; path: Value }
    | { kind: "external-zip" }
    | { kind: "built-image"; repository: string | undefined }
    | { kind: "external-image"; repository: string | undefined }
  );

/** A function that has to do with some archives, but not in a way that can be followed. */
export interface Untraced {
  kind: "untraced";
  argument: string;
  reason: string;
  archives: Instance[];
  fix?: string;
}

/** A function that takes its code from `var.lambda_artifacts` already. */
export interface Wired {
  kind: "wired";
  packages: string[];
}

export function isExternal({ kind }: Use): boolean {
  return kind === "external-zip" || kind === "external-image";
}

export function isImage({ kind }: Use): boolean {
  return kind === "built-image" || kind === "external-image";
}
