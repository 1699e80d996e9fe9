// A function that does not exist yet is created by the infrastructure's Terraform, with the code that the pointer has.

import type { Pointer } from "../../releases/pointer.ts";
import type { ConfiguredFunction } from "../../releases/running/configured.ts";
import type { Artifacts } from "../../store/artifact.ts";
import type { Deployment } from "../../store/records/deployments.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { withTheirLayers } from "../../workspace/functions.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Finding } from "../check/finding.ts";

interface Known {
  workspace: Workspace;
  artifacts: Artifacts;
  pointer: Pointer;
  last: Deployment | undefined;
}

/** The entries that the missing functions need. One that stands for code which runs, or has run, is left as it is. */
export function entriesForMissing(all: readonly ConfiguredFunction[], known: Known): Artifacts {
  const { workspace, artifacts, pointer, last } = known;
  const needed = withTheirLayers(
    workspace,
    all.flatMap(({ name, latest }) => (latest ? [] : name)),
  );
  const inService = withTheirLayers(workspace, [
    ...all.flatMap(({ name, latest }) => (latest ? name : [])),
    ...(last?.functions ?? []).map((one) => one.package),
  ]);
  // The same code may have been uploaded again, after its object was lost.
  const isFree = (name: string, digest: string): boolean =>
    (pointer.artifacts.get(name)?.digest ?? digest) === digest || !inService.includes(name);
  return new Map([...artifacts].filter(([name, { digest }]) => needed.includes(name) && isFree(name, digest)));
}

export function describeMissing(
  { address, region }: ConfiguredFunction,
  workspace: Workspace,
  release: string | undefined,
): Finding {
  const create =
    workspace.storeSettings().kind === "local"
      ? "create it; or give the config a store.bucket, from which Terraform can take the code"
      : "have the infrastructure's Terraform create it, with the blocks above, which give it the stored code";
  return {
    ...{ rule: "function-missing", level: "error", address },
    message: `Lambda has no such function in ${region}, as far as these credentials can see`,
    fix: `${create}; then run ${commandLine(release ? `deploy --release ${release}` : "deploy", workspace)} again`,
  };
}
