import { type PackageFile, sizeOf } from "../archive/package-file.ts";
import { compilePatterns } from "../archive/patterns.ts";
import { ReadLog } from "../archive/reads/log.ts";
import { UNZIPPED_LIMIT } from "../aws/lambda/limits.ts";
import { hasScriptHandler } from "../starts/handlers.ts";
import type { BuildOptions } from "../workspace/builders/options.ts";
import type { ZipPackage } from "../workspace/workspace.ts";
import type { BuildContext, Builder, Inputs, Pinned, PreparedBuild } from "./builder.ts";
import { builderOf } from "./registry.ts";
import { withoutSecrets } from "./secrets/screen.ts";
import { refuseUnexpanded } from "./unexpanded.ts";

/** A package whose inputs have been read. */
export type BuildPlan = Omit<PreparedBuild, "inputs"> & { inputs: Inputs };

/** Reads the package's inputs into `reads`, which keeps them even if that fails. */
export async function prepareBuild(pkg: ZipPackage, context: BuildContext, reads = new ReadLog()): Promise<BuildPlan> {
  const plan = await reads.during(() => prepare(pkg, context));
  const { values, gaps = [], output } = plan.inputs;
  const run = async (pinned?: Pinned): Promise<PackageFile[]> => {
    const files = markExecutables(await plan.run(pinned), pkg);
    // A package that is too large is about to be refused, and need not be read first.
    const size = files.reduce((total, file) => total + sizeOf(file), 0);
    return size > UNZIPPED_LIMIT ? files : withoutSecrets(files, pkg, context);
  };
  const inputs = { values, reads, gaps, output };
  if (values !== undefined) return { ...plan, inputs, run };
  // No record stands for such a build, so what it reads later is an input too.
  const check: BuildPlan["check"] = async (files) => reads.during(() => plan.check?.(files));
  return { ...plan, inputs, run: () => reads.during(run), check };
}

async function prepare(pkg: ZipPackage, context: BuildContext): Promise<PreparedBuild> {
  if (pkg.kind === "archive") return (await import("./archive/build.ts")).prepareArchive(pkg, context);
  refuseUnexpanded(pkg, context);
  const prepareSource = await (builderOf(pkg) as Builder<BuildOptions>).load();
  return prepareSource(pkg, context, pkg.build);
}

function markExecutables(files: readonly PackageFile[], pkg: ZipPackage): PackageFile[] {
  const isNamed = compilePatterns(pkg.executable);
  const started = ["bootstrap", ...(hasScriptHandler(pkg.target) ? [pkg.target.handler] : [])];
  return files.map((file) => {
    const executable = started.includes(file.path) || (isNamed(file.path) ?? file.executable);
    return file.kind === "link" || executable === file.executable ? file : { ...file, executable };
  });
}
