import type { Artifacts } from "../../store/artifact.ts";
import { deploymentLog } from "../../store/records/deployments.ts";
import { unlessUnreadable } from "../../store/records/record.ts";
import { releaseIdOf } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { type Host, warn } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { readTfvars, requireRootModule, updateTfvars } from "../../terraform/tfvars/file.ts";
import type { Tfvars } from "../../terraform/tfvars/text.ts";
import { unlessUnset } from "../../workspace/variables.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { tfvarsBaseline } from "../compare/baseline.ts";
import type { TfvarsOutcome } from "../compare/outcome.ts";
import { reportPackage, withRemoved } from "../compare/package-report.ts";

export interface Choice {
  /** Taken from a release on purpose, whatever the sources would build. */
  chosen: Artifacts;
  /** Entries of tfvars that stay as they are. They are not pinned, so `check` still compares them with the sources. */
  kept: Artifacts;
  /** `check` stops once a later deployment is on record. */
  pinnedAfter: Tfvars["pinnedAfter"];
}

export async function readLastDeployment(
  workspace: Workspace,
  store: Store,
  host: Host,
): Promise<Tfvars["pinnedAfter"]> {
  const destination = unlessUnset(() => destinationOf(workspace));
  if (destination === undefined) return undefined;
  return unlessUnreadable(host, "look for deployments", async () => ({
    terraformWorkspace: destination.terraformWorkspace,
    deployment: await deploymentLog(store, destination).lastNumber(),
  }));
}

export function artifactsOf({ chosen, kept }: Pick<Choice, "chosen" | "kept">): Artifacts {
  return new Map([...kept, ...chosen]);
}

/** Writes tfvars for artifacts that were chosen rather than built. */
export async function pinArtifacts(workspace: Workspace, choice: Choice, host: Host): Promise<TfvarsOutcome> {
  requireRootModule(workspace);
  const artifacts = artifactsOf(choice);
  const absent = workspace.packages.filter(({ name }) => !artifacts.has(name)).map(({ name }) => quote(name));
  if (absent.length > 0 && workspace.usesTerraform)
    warn(
      host,
      "release-lacks-package",
      `the release lacks ${listSome(absent)}; Terraform that refers to a missing package cannot plan`,
    );

  const baseline = tfvarsBaseline(workspace, readTfvars(workspace));
  const { written } = await updateTfvars(workspace, (current) => ({
    stack: workspace.stack,
    artifacts,
    pinned: [...artifacts.keys()].filter((name) => choice.chosen.has(name) || current?.pinned.includes(name)),
    pinnedAfter: choice.pinnedAfter,
  }));
  const reports = [...artifacts].map(([name, artifact]) => reportPackage(name, artifact.digest, artifact, baseline));
  return {
    baseline,
    packages: withRemoved(reports, baseline),
    release: releaseIdOf(artifacts),
    tfvars: written ? "written" : "current",
  };
}
