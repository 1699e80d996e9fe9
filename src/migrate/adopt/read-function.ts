import type { AwsAccess } from "../../aws/access.ts";
import { connectToAws } from "../../aws/client-config.ts";
import { regionOf } from "../../aws/clients.ts";
import { LATEST, qualifierOf, unqualified } from "../../aws/lambda/arn.ts";
import { LiveLambda } from "../../aws/lambda/live-code.ts";
import type { LiveCode } from "../../aws/lambda/replies.ts";
import { ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";

export interface FoundFunction {
  /** What the config is to list: its name, or its ARN if that was given. */
  listed: string;
  arn: string;
  code: LiveCode;
  /** The aliases that serve a published version, the one to shift first. */
  aliases: string[];
}

/** `typed` may end in the alias to shift. */
export async function readFunction(typed: string, access: AwsAccess): Promise<FoundFunction> {
  const isArn = typed.startsWith("arn:");
  const [listed = "", alias] = isArn ? [unqualified(typed), qualifierOf(typed)] : typed.split(":");
  const { config, hasRegion } = await connectToAws(access);
  if (!isArn && !hasRegion)
    throw new ShipError({
      code: "no-region",
      message: "no AWS region is set",
      fix: "set AWS_REGION, or give the function's ARN",
    });
  const region = isArn ? regionOf(typed) : config.region;
  const lambda = new LiveLambda([{ profile: access.profile, roleArn: access.roleArn }]);
  const code = await lambda.findFunction(listed, region, () => {});
  if (code?.arn === undefined) {
    throw new ShipError({
      code: "function-missing",
      message: `Lambda has no function ${quote(listed)} in ${region}`,
      fix: "correct the name, AWS_REGION or AWS_PROFILE; for a function that is yet to be created, write its package with functions: [NAME], and run lambda-ship deploy",
    });
  }
  const arn = unqualified(code.arn);
  const rankOf = (name: string): number => Number(name === alias) * 2 + Number(name === "live");
  const aliases = (await lambda.listAliases(arn))
    .filter((one) => one.version !== LATEST || qualifierOf(one.arn) === alias)
    .sort((a, b) => rankOf(qualifierOf(b.arn)) - rankOf(qualifierOf(a.arn)) || Number(b.version) - Number(a.version));
  return { listed, arn, code, aliases: aliases.map((one) => qualifierOf(one.arn)) };
}
