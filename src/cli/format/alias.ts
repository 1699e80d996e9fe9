/** "api:live" */
export function aliasOf(arn: string): string {
  return arn.replace(/.*:function:/, "");
}
