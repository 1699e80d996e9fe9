import type { Rollback } from "../../releases/choose/rollback-target.ts";
import { CONCURRENT_READS } from "../../releases/running/observe.ts";
import { ServingReader } from "../../releases/running/serving.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { codeOf, messageOf } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import type { IgnoredRule } from "../../workspace/ignored-rules.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Services } from "../change/code.ts";
import { listFunctions } from "./functions.ts";
import { type Restoration, surveyFunction } from "./restoration.ts";

export interface Surveyed {
  restorations: Restoration[];
  /** Undefined if the state could not be read. */
  uses: readonly PackageUse[] | undefined;
}

/** Compares what each function serves with what it goes back to. Changes nothing. */
export async function surveyRollback(
  workspace: Workspace,
  { store, lambda }: Services,
  request: { rollback: Rollback; ignore: readonly IgnoredRule[] },
  host: Host,
): Promise<Surveyed> {
  const lookup = { ...request, workspace, reader: new ServingReader(lambda, host), host };
  const { functions, layers, uses } = await listFunctions(store, lookup);
  const survey = { ...lookup, layers };
  try {
    const found = await mapConcurrently(functions, CONCURRENT_READS, (one) => surveyFunction(one, survey));
    return { restorations: found.filter((one) => one !== undefined), uses };
  } catch (error) {
    if (codeOf(error) !== "access-denied" || !workspace.usesTerraform) throw error;
    warnOfDenial(error, host);
    return { restorations: [], uses };
  }
}

/** Terraform's provider may have a role that our own credentials lack. */
export function warnOfDenial(error: unknown, host: Host): void {
  warn(host, "lambda-denied", `${messageOf(error)}, so traffic goes back only with Terraform's apply`);
}
