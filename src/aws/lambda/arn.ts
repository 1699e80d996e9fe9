export const LATEST = "$LATEST";

/** The ARN of the function or layer, without a version or an alias. */
export function unqualified(arn: string): string {
  return arn.split(":").slice(0, 7).join(":");
}

/** The version or alias that an ARN ends in, or "". */
export function qualifierOf(arn: string): string {
  return arn.split(":")[7] ?? "";
}

export function functionNameOf(arn: string): string {
  return arn.split(":")[6] ?? arn;
}

/** "api:live" */
export function shortNameOf(arn: string): string {
  return arn.split(":").slice(6).join(":");
}

export function isLayer(arn: string): boolean {
  return arn.split(":")[5] === "layer";
}
