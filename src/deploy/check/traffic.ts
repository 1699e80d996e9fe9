// What Terraform must declare for a package that has `traffic`.

import { qualifierOf } from "../../aws/lambda/arn.ts";
import type { Artifacts } from "../../store/artifact.ts";
import { openStore } from "../../store/open.ts";
import { readOpenShift } from "../../store/records/shifts.ts";
import type { RuleId } from "../../system/codes.ts";
import type { Host } from "../../system/progress.ts";
import { quote } from "../../system/text.ts";
import type { PlanEvaluator } from "../../terraform/configuration/evaluator.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { findPackageUses } from "../../terraform/package-use.ts";
import { referenceTo } from "../../terraform/plan/address.ts";
import { isMarked, type Plan, type PlannedResource } from "../../terraform/plan/plan.ts";
import { ALIAS, FUNCTION, type Resource, textOf } from "../../terraform/resource.ts";
import { trafficOf } from "../../workspace/traffic.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Finding } from "./finding.ts";

type TrafficFinding = Finding & { rule: RuleId };

interface Subject {
  workspace: Workspace;
  plan: Plan;
  evaluator: PlanEvaluator;
  lambda: PlannedResource;
  alias: string;
}

const TRIGGERS =
  /^aws_(lambda_(event_source_mapping|function_url)|cloudwatch_(event_target|log_subscription_filter)|sns_topic_subscription|s3_bucket_notification|(api_gateway|apigatewayv2)_(integration|authorizer)|a?lb_target_group_attachment|scheduler_schedule|pipes_pipe|cognito_user_pool|sfn_state_machine|iot_topic_rule|appsync_datasource)$/;

export async function findTrafficFaults(
  workspace: Workspace,
  { plan, evaluator, artifacts }: { plan: Plan; evaluator: PlanEvaluator; artifacts: Artifacts },
  host: Host,
): Promise<TrafficFinding[]> {
  const subjects = findPackageUses(plan.resources, artifacts).flatMap(({ resource: lambda, name }): Subject[] => {
    const alias = trafficOf(workspace, name)?.alias;
    return alias && lambda.type === FUNCTION ? [{ workspace, plan, evaluator, lambda, alias }] : [];
  });
  const findings = subjects.flatMap((one) => [...judgeSetUp(one), ...findBypasses(one)]);
  const changing = subjects.flatMap(aliasesOf).filter(({ action }) => action === "update" || action === "replace");
  if (changing.length === 0) return findings;

  const open = await readOpenShift(await openStore(workspace.storeSettings(), host), destinationOf(workspace));
  const shifting = changing.filter(({ before }) => open?.aliases.some(({ arn }) => arn === before.arn));
  const message =
    "it is being shifted, and Terraform would send it the version and weights that it had when this plan was made";
  const fix = `let the shift end, with ${commandLine("shift", workspace)} or its --abort if it was killed, and plan again`;
  return [
    ...findings,
    ...shifting.map(
      ({ address }): TrafficFinding => ({ rule: "shift-under-way", level: "error", address, message, fix }),
    ),
  ];
}

function judgeSetUp(subject: Subject): TrafficFinding[] {
  const { workspace, plan, evaluator, lambda, alias } = subject;
  const error = ({ address }: Resource, message: string, edit: string): TrafficFinding => {
    const fix = `${edit}; ${commandLine("init --write", workspace)} does that`;
    return { rule: "traffic-setup", level: "error", address, message, fix };
  };
  const findings = aliasesOf(subject)
    .filter(
      (one) =>
        evaluator.blockOf(one) &&
        !["function_version", "routing_config"].every((name) => evaluator.ignoresChanges(one, name)),
    )
    .map((one) =>
      error(
        one,
        "lambda-ship shifts this alias, but an apply would move it too",
        "add lifecycle { ignore_changes = [function_version, routing_config] }",
      ),
    );
  if (lambda.values.publish !== true && !isMarked(lambda.unknown, "publish"))
    findings.push(error(lambda, "its package has traffic, but it publishes no versions", "set publish = true"));
  // A targeted plan lists only its own resources, and a new alias may not know its function yet.
  const mayExist = [...plan.resources, ...plan.priorResources].some(
    (one) => isAliasNamed(one, alias) && (textOf(one, "function_name") === undefined || isOf(one, lambda)),
  );
  if (!mayExist)
    findings.push(
      error(lambda, `its package's traffic names the alias ${quote(alias)}, which it lacks`, `add an ${ALIAS}`),
    );
  return findings;
}

function findBypasses({ plan, lambda, alias }: Subject): TrafficFinding[] {
  const arn = textOf(lambda, "arn");
  const namesArn = ({ values }: Resource): boolean =>
    JSON.stringify({ ...values, id: null, function_arn: null })
      .split(`${arn}`)
      .slice(1)
      .some((rest) => !/^[\w:-]/.test(rest));
  return plan.resources
    .filter((one) => one.mode === "managed" && TRIGGERS.test(one.type) && textOf(one, "qualifier") === undefined)
    .filter((one) => isOf(one, lambda) || (arn !== undefined && namesArn(one)))
    .map(({ address }) => ({
      rule: "alias-bypassed",
      level: "warning",
      address,
      message: `it calls ${lambda.address} without the alias ${quote(alias)}, so its requests reach new code at once, and the gate does not see them`,
      fix: "give it the alias's ARN, or the alias as its qualifier",
    }));
}

function aliasesOf({ plan, lambda, alias }: Subject): PlannedResource[] {
  const refersToIt = (one: PlannedResource): boolean => {
    const { references = [] } = (plan.configOf(one)?.expressions?.function_name ?? {}) as { references?: string[] };
    return one.module === lambda.module && one.key === lambda.key && references.includes(referenceTo(lambda));
  };
  return plan.resources.filter(
    (one) =>
      isAliasNamed(one, alias) && (textOf(one, "function_name") === undefined ? refersToIt(one) : isOf(one, lambda)),
  );
}

function isAliasNamed(resource: Resource, alias: string): boolean {
  const name = textOf(resource, "name") ?? qualifierOf(textOf(resource, "arn") ?? "");
  return resource.mode === "managed" && resource.type === ALIAS && name === alias;
}

/** Functions in two regions may share a name. */
function isOf(resource: Resource, lambda: Resource): boolean {
  const named = textOf(resource, "function_name");
  const [ours, theirs] = [textOf(lambda, "region"), textOf(resource, "region")];
  const isSameRegion = ours === undefined || theirs === undefined || ours === theirs;
  return (
    named !== undefined &&
    (named === textOf(lambda, "arn") || (named === textOf(lambda, "function_name") && isSameRegion))
  );
}
