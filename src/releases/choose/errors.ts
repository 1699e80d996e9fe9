import { type DeployedFunction, listDeployedWorkspaces } from "../../store/records/deployments.ts";
import type { Release } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { type Problem, ShipError } from "../../system/errors.ts";
import { listSome, quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type Evidence, listCandidates } from "../running/evidence.ts";
import type { Running } from "../running/running.ts";
import { ChoiceError } from "./choice-error.ts";

/** The command that is choosing a release, as a fix repeats it: with an id, or in another Terraform workspace. */
export type Retry = (choice: { id?: string; terraformWorkspace?: string }) => string;

export function retryOf(command: string, workspace: Workspace): Retry {
  return ({ id, terraformWorkspace }) => commandLine(id ? `${command} ${id}` : command, workspace, terraformWorkspace);
}

function askForId(retry: Retry): string {
  return `choose a release, and give its id: ${retry({ id: "ID" })}`;
}

/** An error that lists the releases to choose from, below its own `detail`. */
export function needsChoice(
  problem: Omit<Problem, "fix"> & { otherFix?: string | undefined },
  releases: Iterable<Release>,
  { timeline }: Evidence,
  retry: Retry,
): ChoiceError {
  const offered = [...new Set(releases)].filter(({ dev }) => !dev);
  const detail = [problem.detail, listCandidates(offered, timeline)].filter(Boolean).join("\n");
  const hasNone = offered.length === 0 && problem.code === "no-earlier-deployment";
  const choice = hasNone
    ? "this stack has had no other release: fix or revert the code, and deploy that"
    : askForId(retry);
  const fix = [choice, problem.otherFix].filter(Boolean).join("; or ");
  const candidates = offered.map((one) => ({ id: one.id, description: listCandidates([one], timeline) }));
  return new ChoiceError({ ...problem, detail, fix }, candidates);
}

export function foreignCode(functions: readonly DeployedFunction[], evidence: Evidence, retry: Retry): ShipError {
  const message = `no release has the code of ${listSome(functions.map(({ arn }) => arn))}: something else has replaced it`;
  return needsChoice({ code: "foreign-code", message }, evidence.releases.values(), evidence, retry);
}

export function releaseMixed(releases: readonly Release[], evidence: Evidence, retry: Retry): ShipError {
  const message = "the functions run code of more than one release, as after an apply that stopped halfway";
  return needsChoice({ code: "release-mixed", message }, releases, evidence, retry);
}

/** Why there is no running release to start from. */
export async function noRunningRelease(
  workspace: Workspace,
  store: Store,
  { evidence, running }: { evidence: Evidence; running: Running },
  retry: Retry,
): Promise<ShipError> {
  const { destination, releases, timeline } = evidence;
  const reasons = running.status === "unknown" ? running.reasons : [];
  const detail = reasons.map(describeReason).join("\n");
  if (timeline.events.length > 0 && running.status === "unknown") {
    const message = "neither Lambda nor Terraform's state could tell what runs";
    const problem = { code: "running-unknown", message, detail, otherFix: reasons[0]?.fix } as const;
    return needsChoice(problem, releases.values(), evidence, retry);
  }
  const others = timeline.events.length > 0 ? [] : await listDeployedWorkspaces(store, destination.stack);
  const where = workspace.usesTerraform
    ? `the Terraform workspace ${quote(destination.terraformWorkspace)}`
    : "this stack";
  const [other] = others;
  if (other === undefined) {
    const message = `no release was found running in ${where}`;
    return needsChoice({ code: "no-deployment", message, detail }, releases.values(), evidence, retry);
  }
  return new ShipError({
    code: "no-deployment",
    message: `no deployment is on record for ${where}, only for ${listSome(others.map(quote), 10)}`,
    detail,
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
