import type { Artifacts } from "../../store/artifact.ts";
import { releaseIdOf } from "../../store/records/releases.ts";
import { type Host, warn } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { readTfvars, requireRootModule, updateTfvars } from "../../terraform/tfvars/file.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { tfvarsBaseline } from "./baseline.ts";
import type { TfvarsOutcome } from "./outcome.ts";
import { reportPackage, withRemoved } from "./package-report.ts";

/** Writes tfvars for artifacts that were chosen rather than built, and marks the `pinned` ones as meant. */
export async function pinArtifacts(
  workspace: Workspace,
  artifacts: Artifacts,
  host: Host,
  pinned: readonly string[] = [...artifacts.keys()],
): Promise<TfvarsOutcome> {
  requireRootModule(workspace);
  const absent = workspace.packages.filter(({ name }) => !artifacts.has(name)).map(({ name }) => quote(name));
  if (absent.length > 0)
    warn(
      host,
      "release-lacks-package",
      `the release lacks ${listSome(absent)}; Terraform that refers to a missing package cannot plan`,
    );

  const baseline = tfvarsBaseline(workspace, readTfvars(workspace));
  const { written } = await updateTfvars(workspace, () => ({ stack: workspace.stack, artifacts, pinned }));
  const reports = [...artifacts].map(([name, artifact]) => reportPackage(name, artifact.digest, artifact, baseline));
  return {
    baseline,
    packages: withRemoved(reports, baseline),
    release: releaseIdOf(artifacts),
    tfvars: written ? "written" : "current",
  };
}
