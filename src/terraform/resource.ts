export const FUNCTION = "aws_lambda_function";
export const LAYER = "aws_lambda_layer_version";
export const ALIAS = "aws_lambda_alias";

/** The arguments that say what code a function or layer gets. */
export const CODE_ARGUMENTS = [
  "filename",
  "s3_bucket",
  "s3_key",
  "s3_object_version",
  "image_uri",
  "source_code_hash",
  "code_sha256",
];

/** One instance of a resource or data source, in a state or a plan. */
export interface Resource {
  address: string;
  mode: string;
  type: string;
  values: Readonly<Record<string, unknown>>;
  /** Only in a plan: the values that it starts from. */
  before?: Readonly<Record<string, unknown>>;
}

/** Whether it is a function or a layer that Terraform manages. */
export function holdsCode({ mode, type }: Resource): boolean {
  return mode === "managed" && (type === FUNCTION || type === LAYER);
}

/** The provider writes an unset string as null or as "". */
export function textOf({ values }: Resource, attribute: string): string | undefined {
  const value = values[attribute];
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function listOf({ values }: Resource, attribute: string): string[] {
  const value = values[attribute];
  return Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];
}

/** A function's environment variables, from its values before or after a change. */
export function variablesOf(values: Resource["values"]): Readonly<Record<string, unknown>> {
  return (
    (values.environment as { variables?: Record<string, unknown> | null }[] | null | undefined)?.[0]?.variables ?? {}
  );
}
