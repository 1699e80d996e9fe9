import { join } from "node:path";
import { MIN_FILES } from "../archive/manifest/digest-memo.ts";
import type { InspectedFile } from "../archive/manifest/inspector.ts";
import type { Manifest } from "../archive/manifest/manifest.ts";
import { familyOf } from "../aws/lambda/runtimes.ts";
import type { BuildContext } from "../builders/builder.ts";
import type { BuildWarning, Need } from "../store/records/fingerprints.ts";
import type { WarningCode } from "../system/codes.ts";
import { readChecksummed, writeCache } from "../system/files/checksummed.ts";
import type { ZipPackage } from "../workspace/workspace.ts";

interface StartReport {
  needs: Need[];
  warnings: BuildWarning[];
}

/** Refuses Python, Java and native code that could not start whatever its layers are, and says what it needs of them. */
export async function examine(
  pkg: ZipPackage,
  { entries, digest }: Manifest<InspectedFile>,
  context: BuildContext,
): Promise<Need[]> {
  const { runtime = "", handler, architecture } = pkg.target;
  const hasBinaries = entries.some(({ format }) => format === `linux-${architecture}`);
  const isPython = /^python3\.\d+$/.test(runtime) && (handler !== undefined || hasBinaries);
  const javaHandler = familyOf(runtime) === "java" ? handler : undefined;
  // A large package that is unchanged has no manifest to be judged by, so even its lack of findings is kept.
  if (!hasBinaries && !isPython && javaHandler === undefined && entries.length < MIN_FILES) return [];
  const known = recallNeeds(pkg, digest, context);
  if (known) return known;

  const exam = new (await import("./examination.ts")).Examination(pkg, entries, context);
  if (hasBinaries) await (await import("./native/check.ts")).checkLinkage(exam);
  if (isPython) await (await import("./python/check.ts")).checkPython(exam, runtime);
  if (javaHandler) await (await import("./java.ts")).checkJavaHandler(exam, javaHandler);
  exam.readings.save();
  const findings = { needs: exam.needs, warnings: exam.warnings };
  if (exam.isComplete && !context.writesNothing) writeCache(...cacheOf(pkg, digest, context), findings);
  return report(findings, context);
}

/** What `examine` gave for this digest, with its warnings given again. */
export function recallNeeds(pkg: ZipPackage, digest: string, context: BuildContext): Need[] | undefined {
  const findings = context.refresh ? undefined : readChecksummed<StartReport>(...cacheOf(pkg, digest, context))?.value;
  return findings && report(findings, context);
}

function report({ needs, warnings }: StartReport, context: BuildContext): Need[] {
  for (const { code, message } of warnings) context.warn(code as WarningCode, message);
  // `check` knows a layer's modules by their top-level names.
  for (const { kind, name, by, isCertain } of needs)
    if (kind === "module" && isCertain) context.expectInLayer?.({ name: name.split(".")[0] as string, importer: by });
  return needs;
}

function cacheOf(pkg: ZipPackage, digest: string, { cacheDir }: BuildContext): [path: string, label: string] {
  const settings = JSON.stringify([pkg.target, pkg.foreignBinaries, pkg.allow]);
  return [join(cacheDir, "findings", pkg.name), `findings 1 ${digest} ${settings}`];
}
