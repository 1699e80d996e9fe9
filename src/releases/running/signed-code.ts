import { ShipError } from "../../system/errors.ts";
import { shellWord } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import { textOf } from "../../terraform/resource.ts";
import { codeObjectOf } from "../../terraform/signing.ts";
import type { Workspace } from "../../workspace/workspace.ts";

/** What Lambda reports for the signed object that the state gives this function. Undefined if its code is not signed. */
export async function readSignedHash(workspace: Workspace, use: PackageUse): Promise<string | undefined> {
  const object = use.isSigned ? codeObjectOf(use.resource) : undefined;
  if (object === undefined) return undefined;
  const { hashObject } = await import("../../store/s3/hash-object.ts");
  const store = workspace.storeSettings();
  // Lambda takes code only from a bucket in its own region.
  const region = textOf(use.resource, "arn")?.split(":")[3];
  const hash = await hashObject({ ...(store.kind === "s3" && store), region }, object);
  if (hash !== undefined) return hash;
  const job = use.signingJob?.mode === "managed" ? use.signingJob.address : undefined;
  throw new ShipError({
    code: "artifact-missing",
    message: `the signed code of ${use.resource.address} is no longer at s3://${object.bucket}/${object.key}`,
    fix: job
      ? `sign it again: ${commandLine("up", workspace)} -- -replace=${shellWord(job)}`
      : "sign it again, and apply",
  });
}
