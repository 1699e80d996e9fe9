import { PRIVATE_KEY, TERRAFORM_DATA } from "../../archive/file-format.ts";
import type { PackageFile } from "../../archive/package-file.ts";
import type { ZipPackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { mayHoldToken } from "./dependency-lists.ts";
import type { Suspect } from "./kinds.ts";

/**
 * The last word on what ships, for every builder. Names were judged when the files were listed; this judges content.
 * Hashing a file also notes its format, so nothing is read twice.
 */
export async function withoutSecrets(
  files: PackageFile[],
  pkg: ZipPackage,
  context: BuildContext,
): Promise<PackageFile[]> {
  const suspects = await findSuspects(files, context);
  return suspects.length === 0 ? files : (await import("./suspects.ts")).judge(files, suspects, pkg, context);
}

async function findSuspects(files: readonly PackageFile[], context: BuildContext): Promise<Suspect[]> {
  await context.inspector.inspect(files);
  const suspects: Suspect[] = [];
  files.forEach((file, index) => {
    const format = file.content instanceof Uint8Array ? undefined : file.content.summary?.format;
    if (format === PRIVATE_KEY || format === TERRAFORM_DATA) suspects.push([index, format]);
    else if (format !== undefined && /\.(p12|pfx)$/.test(file.path)) suspects.push([index, PRIVATE_KEY]);
    else if (mayHoldToken(file)) suspects.push([index, "token"]);
  });
  return suspects;
}
