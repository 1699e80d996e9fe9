import type { InspectedFile } from "../archive/manifest/inspector.ts";
import type { Manifest } from "../archive/manifest/manifest.ts";
import { familyOf, type RuntimeFamily } from "../aws/lambda/runtimes.ts";
import type { BuildWarning, Need } from "../store/records/fingerprints.ts";
import type { WarningCode } from "../system/codes.ts";
import type { ZipPackage } from "../workspace/workspace.ts";
import type { Examination, StartContext } from "./examination.ts";
import { BOOTSTRAP } from "./handlers.ts";

interface StartReport {
  needs: Need[];
  warnings: BuildWarning[];
}

type HandlerCheck = (exam: Examination, handler: string, runtime: string) => void | Promise<void>;

const HANDLER_CHECKS: Partial<Record<RuntimeFamily, () => Promise<HandlerCheck>>> = {
  java: async () => (await import("./java.ts")).checkJavaHandler,
  dotnet: async () => (await import("./dotnet.ts")).checkDotnetHandler,
  ruby: async () => (await import("./ruby.ts")).checkRubyHandler,
};

/** Refuses code other than Node's that could not start whatever its layers are, and says what it needs of them. */
export async function examine(
  pkg: ZipPackage,
  { entries, digest }: Manifest<InspectedFile>,
  context: StartContext,
): Promise<Need[]> {
  const { runtime = "", handler, architecture, layer } = pkg.target;
  const hasBinaries = entries.some(({ format }) => format === `linux-${architecture}`);
  const isPython = /^python3\.\d+$/.test(runtime) && (handler !== undefined || hasBinaries);
  const family = familyOf(runtime);
  const loadHandlerCheck = handler === undefined ? undefined : family && HANDLER_CHECKS[family];
  const hasVersionedFolders = family === "ruby" || (family === "python" && layer);
  const lacksBootstrap = family === "provided" && !layer && !entries.some(({ path }) => path === BOOTSTRAP);
  if (!hasBinaries && !isPython && !loadHandlerCheck && !hasVersionedFolders && !lacksBootstrap) return [];
  const known = recallNeeds(pkg, digest, context);
  if (known) return known;

  const exam = new (await import("./examination.ts")).Examination(pkg, entries, context);
  if (hasVersionedFolders) (await import("./layout.ts")).checkVersionedFolders(exam);
  if (lacksBootstrap) (await import("./layout.ts")).needBootstrap(exam);
  if (hasBinaries) await (await import("./native/check.ts")).checkLinkage(exam);
  if (isPython) await (await import("./python/check.ts")).checkPython(exam, runtime);
  if (loadHandlerCheck) await (await loadHandlerCheck())(exam, handler as string, runtime);
  exam.readings.save();
  const findings = { needs: exam.needs, warnings: exam.warnings };
  if (exam.isComplete) context.cache.write(...entryOf(pkg, digest), findings);
  return report(findings, context);
}

/** What `examine` gave for this digest, with its warnings given again. */
function recallNeeds(pkg: ZipPackage, digest: string, context: StartContext): Need[] | undefined {
  const findings = context.refresh ? undefined : context.cache.read<StartReport>(...entryOf(pkg, digest))?.value;
  return findings && report(findings, context);
}

function report({ needs, warnings }: StartReport, context: StartContext): Need[] {
  for (const { code, message } of warnings) context.warn(code as WarningCode, message);
  // `check` knows a layer's modules by their top-level names.
  for (const { kind, name, by, isCertain } of needs)
    if (kind === "module" && isCertain) context.expectInLayer?.({ name: name.split(".")[0] as string, importer: by });
  return needs;
}

function entryOf(pkg: ZipPackage, digest: string): [entry: string, label: string] {
  const settings = JSON.stringify([pkg.target, pkg.foreignBinaries, pkg.allow, pkg.layers]);
  return [`findings/${pkg.name}`, `findings 2 ${digest} ${settings}`];
}
