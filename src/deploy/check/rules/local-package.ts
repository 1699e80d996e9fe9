import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { PLANNING_ONLY } from "../../../store/store.ts";
import { sha256 } from "../../../system/hash.ts";
import { parseLocalArtifact } from "../../../terraform/package-use.ts";
import { isMarked, type Plan, type PlannedResource } from "../../../terraform/plan/plan.ts";
import { holdsCode, textOf } from "../../../terraform/resource.ts";
import { type Fault, MIGRATE, type RuleContext, sendsCode } from "./rule.ts";
import { archivesByPath } from "./shared-output-path.ts";

// source_code_hash may be any trigger; only this form can be the zip's hash.
const BASE64_SHA256 = /^[A-Za-z0-9+/]{43}=$/;

export function localPackage({ plan, dir, expected }: RuleContext): Fault[] {
  const archives = archivesByPath(plan, dir);
  const uploads = plan.resources.filter(
    ({ mode, type }) => mode === "managed" && /^aws_s3_(bucket_)?object$/.test(type),
  );
  const hashes = new Map<string, string | undefined>();
  const hashAt = (path: string): string | undefined => {
    if (!hashes.has(path)) {
      const isFile = statSync(path, { throwIfNoEntry: false })?.isFile();
      hashes.set(path, isFile ? sha256(readFileSync(path), "base64") : undefined);
    }
    return hashes.get(path);
  };

  return plan.resources.filter(holdsCode).flatMap((resource): Fault[] => {
    const fault = (level: Fault["level"], message: string, fix = MIGRATE): Fault[] => [
      { level, address: resource.address, message, fix },
    ];
    if (isMarked(resource.unknown, "filename")) {
      return fault("warning", "its code comes from a local file whose name is known only after apply");
    }
    const file = localFileOf(resource, uploads, plan);
    if (file === undefined || file.typed.includes(PLANNING_ONLY)) return [];
    const isOurs = parseLocalArtifact(file.typed) !== undefined;
    if (isOurs && !sendsCode(resource)) return [];

    const path = resolve(dir, file.typed);
    const fix = isOurs
      ? `run ${expected?.command("build") ?? "lambda-ship build"} on this machine, and plan again`
      : MIGRATE;
    const planned = textOf(resource, "source_code_hash") ?? "";
    // Terraform orders an archive_file that it defers before whatever refers to it.
    const isWrittenLater = archives.get(path)?.some(({ action }) => action !== "no-op");
    if (!isWrittenLater && hashAt(path) === undefined) {
      return fault(
        "error",
        `its package ${file.shown} does not exist, and one made during apply comes too late for the plan`,
        fix,
      );
    }
    if (!isWrittenLater && BASE64_SHA256.test(planned) && planned !== hashAt(path)) {
      return fault(
        "error",
        `source_code_hash is not the hash of ${file.shown}, so the plan does not show what would be deployed`,
        fix,
      );
    }
    if (isOurs) return [];
    return fault(
      "warning",
      `its code comes from the local file ${file.shown}, which can differ between machines, and between plan and apply`,
    );
  });
}

/** Its own `filename`, or the `source` of the S3 object that it names. */
function localFileOf(
  resource: PlannedResource,
  uploads: readonly PlannedResource[],
  plan: Plan,
): { typed: string; shown: string } | undefined {
  const key = textOf(resource, "s3_key");
  const upload = uploads.find(
    (object) =>
      key !== undefined && textOf(object, "key") === key && object.values.bucket === resource.values.s3_bucket,
  );
  const [holder, attribute] = upload ? [upload, "source"] : [resource, "filename"];
  const typed = textOf(holder, attribute);
  return typed === undefined ? undefined : { typed, shown: plan.show(holder, attribute) };
}
