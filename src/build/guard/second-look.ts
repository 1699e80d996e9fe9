// For the two things that saved reads cannot settle. Only here does the guard load a builder's code.

import type { BuildContext } from "../../builders/builder.ts";
import type { BuiltPackage } from "../../builders/last-build/last-build.ts";
import type { Artifact } from "../../store/artifact.ts";
import { openStore } from "../../store/open.ts";
import { codeOf } from "../../system/errors.ts";
import type { Package } from "../../workspace/workspace.ts";
import { PackageRecords } from "../pipeline/records.ts";
import { describe } from "./describe.ts";

/** A file may change where it does not matter, as a lockfile does for a development tool. */
export async function comesToTheSame(
  pkg: Package,
  last: BuiltPackage,
  artifact: Artifact | undefined,
  context: BuildContext,
): Promise<boolean> {
  try {
    const { fingerprint, digest } = await describe(pkg, context);
    return (fingerprint ?? digest) === (last.fingerprint ?? artifact?.digest);
  } catch (error) {
    // An archive that was cleaned away says nothing of its sources. The next build explains any other failure.
    return codeOf(error) === "archive-missing";
  }
}

/** For an artifact that another checkout built, as a committed tfvars file has. Only its record can say what of. */
export async function isBuiltOfTheseSources(pkg: Package, artifact: Artifact, context: BuildContext): Promise<boolean> {
  if (pkg.kind === "image") return pkg.recipe === undefined;
  try {
    const { plan, digest } = await describe(pkg, context);
    if (plan === undefined || digest !== undefined) return digest === artifact.digest;
    const store = await openStore(context.workspace.storeSettings(), { notify: () => {} });
    return (await new PackageRecords({ pkg, context }, plan, store).find())?.artifact.digest === artifact.digest;
  } catch (error) {
    return codeOf(error) === "archive-missing";
  }
}
