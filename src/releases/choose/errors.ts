import { type DeployedFunction, listDeployedWorkspaces } from "../../store/records/deployments.ts";
import type { Store } from "../../store/store.ts";
import { ShipError } from "../../system/errors.ts";
import { listSome, quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type Evidence, listCandidates } from "../running/evidence.ts";
import type { Running } from "../running/running.ts";

/** The command that is choosing a release, as a fix repeats it: with an id, or in another Terraform workspace. */
export type Retry = (choice: { id?: string; terraformWorkspace?: string }) => string;

export function retryOf(command: string, workspace: Workspace): Retry {
  return ({ id, terraformWorkspace }) => commandLine(id ? `${command} ${id}` : command, workspace, terraformWorkspace);
}

export function askForId(retry: Retry): string {
  return `choose a release, and give its id: ${retry({ id: "ID" })}`;
}

export function foreignCode(functions: readonly DeployedFunction[], evidence: Evidence, retry: Retry): ShipError {
  return new ShipError({
    code: "foreign-code",
    message: `no release has the code of ${listSome(functions.map(({ arn }) => arn))}: it was replaced outside Terraform`,
    detail: listCandidates(evidence.releases.values(), evidence.timeline),
    fix: askForId(retry),
  });
}

/** Why there is no running release to start from. */
export async function noRunningRelease(
  workspace: Workspace,
  store: Store,
  { evidence, running }: { evidence: Evidence; running: Running },
  retry: Retry,
): Promise<ShipError> {
  const { destination, releases, timeline } = evidence;
  const candidates = listCandidates(releases.values(), timeline);
  const reasons = running.status === "unknown" ? running.reasons.map(describeReason) : [];
  const detail = [...reasons, candidates].filter(Boolean).join("\n");
  if (timeline.events.length > 0 && running.status === "unknown") {
    const [first] = running.reasons;
    return new ShipError({
      code: "running-unknown",
      message: "neither Lambda nor Terraform's state could tell what runs",
      detail,
      fix: `${askForId(retry)}${first ? `; or ${first.fix}` : ""}`,
    });
  }
  const others = timeline.events.length > 0 ? [] : await listDeployedWorkspaces(store, destination.stack);
  const where = `the Terraform workspace ${quote(destination.terraformWorkspace)}`;
  const [other] = others;
  if (other === undefined) {
    return new ShipError({
      code: "no-deployment",
      message: `no release was found running in ${where}`,
      detail,
      fix: askForId(retry),
    });
  }
  return new ShipError({
    code: "no-deployment",
    message: `no deployment is on record for ${where}, only for ${listSome(others.map(quote), 10)}`,
    detail: reasons.join("\n"),
    fix:
      workspace.terraform.workspace() === undefined
        ? `set terraform.workspace, or name the one that you mean: ${retry({ terraformWorkspace: other })}`
        : `correct terraform.workspace, or ${askForId(retry)}`,
  });
}

function describeReason({ message, detail }: ShipError): string {
  const firstLine = detail?.split("\n").find((line) => /\w/.test(line));
  return firstLine ? `${message}: ${firstLine.trim()}` : message;
}
