import { deploymentLog } from "../../store/records/deployments.ts";
import { readRelease } from "../../store/records/releases.ts";
import { formatTime, listSome, quote } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Tfvars } from "../../terraform/tfvars/text.ts";
import type { OldCode, Proposal } from "./old-code.ts";

/** The pinned code that would replace a deployment which its chooser could not know of. */
export async function findStalePin(proposal: Proposal, pinnedAfter: Tfvars["pinnedAfter"]): Promise<OldCode[]> {
  const { workspace, store, digests, recent } = proposal;
  const destination = destinationOf(workspace);
  const [last] = recent.deployments;
  if (pinnedAfter?.terraformWorkspace !== destination.terraformWorkspace) return [];
  if (last === undefined || last.number <= pinnedAfter.deployment || Object.keys(digests).length === 0) return [];
  // `verify` may have recorded again the release that the pin is to replace.
  const since = await deploymentLog(store, destination).latest(last.number - pinnedAfter.deployment + 1);
  if (pinnedAfter.deployment > 0 && since.every(({ release }) => release === last.release)) return [];

  const deployed = await readRelease(store, workspace.stack, last.release);
  const packages = Object.keys(digests).filter((name) => deployed?.packages[name]?.digest !== digests[name]);
  if (packages.length === 0) return [];
  const command = (name: string): string => commandLine(name, workspace);
  return [
    {
      packages,
      message: `has ${listSome(packages.map(quote))} as chosen before release ${last.release} was deployed, on ${formatTime(last.time)} UTC`,
      fix: `to keep what runs, run ${command("pull")}; to deploy the sources, ${command("build")}; or choose that release again`,
    },
  ];
}
