// Traffic first, Terraform afterwards.

import type { Rollback } from "../../releases/choose/rollback-target.ts";
import type { Attempt } from "../../store/records/deployments.ts";
import { throwIfAborted } from "../../system/abort.ts";
import { TRAFFIC_RULES } from "../../system/codes/deploy.ts";
import { ShipError } from "../../system/errors.ts";
import { type Host, step } from "../../system/progress.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import type { Action } from "../../terraform/plan/plan.ts";
import { isShifted } from "../../workspace/traffic.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type Approve, notApproved } from "../approval.ts";
import type { Services } from "../change/code.ts";
import { ignoredRules } from "../check/review.ts";
import { checkOutOf } from "../check/settings-changed.ts";
import type { Deployment, DeployOptions, DeployStatus } from "../deploy.ts";
import type { TakesOver } from "../repair.ts";
import { CodeOnlyFilter } from "./code-only.ts";
import { withdrawnHashes } from "./earlier.ts";
import { isRestored } from "./functions.ts";
import {
  describeGone,
  describeLayersLeft,
  describeStuck,
  describeTraffic,
  describeUnapplied,
  findingsOf,
  type Remainder,
  rollbackCommand,
} from "./remainders.ts";
import type { Restoration } from "./restoration.ts";
import { surveyRollback, warnOfDenial } from "./survey.ts";
import { changesTraffic, restoreTraffic } from "./traffic.ts";

interface Job {
  workspace: Workspace;
  services: Services;
  rollback: Rollback;
  deployment: Deployment;
  options: DeployOptions;
  planArguments: readonly string[];
  approve: Approve;
  host: Host;
}

export class RollbackSteps {
  readonly remaining: Remainder[] = [];
  readonly #job: Job;
  readonly #filter: CodeOnlyFilter | undefined;
  #isConfirmed = false;

  constructor(job: Job) {
    this.#job = job;
    this.#filter = job.options.all ? undefined : new CodeOnlyFilter(job.workspace, job.rollback, job.host);
  }

  /** The plan's changes that were not applied, by address. */
  get left(): Record<string, Action> {
    return this.#filter?.left ?? {};
  }

  async run(): Promise<DeployStatus> {
    const { workspace, services, rollback, deployment, options, host } = this.#job;
    const request = { rollback, ignore: ignoredRules(workspace, options) };
    const { restorations, uses } = await step(host, "Compare versions", [], () =>
      surveyRollback(workspace, services, request, host),
    );
    const status = options.all ? await this.#applyPlan() : await this.#trafficFirst(restorations, uses);
    if (status === "stopped") return status;

    const { verification } = deployment.done;
    const present = (verification?.verdicts ?? restorations).map(({ arn }) => arn);
    const isStillPinned = ({ arn }: { arn: string }): boolean =>
      verification?.inspected.some(({ routes }) => routes.some(({ pinned }) => pinned?.arn === arn)) ?? true;
    this.remaining.push(
      ...restorations.flatMap((one) => describeStuck({ ...one, stuck: one.stuck.filter(isStillPinned) })),
      ...(verification || !workspace.usesTerraform ? [] : describeUnapplied(restorations)),
      ...describeGone(workspace, rollback, present),
    );
    const isShort = status === "applied" || (status === "live" && this.remaining.length > 0);
    return isShort ? "incomplete" : status;
  }

  async #trafficFirst(restorations: Restoration[], uses: readonly PackageUse[] | undefined): Promise<DeployStatus> {
    const { workspace, rollback, deployment } = this.#job;
    deployment.done.before = uses;
    const findings = findingsOf(workspace, rollback, restorations);
    const hasAliases = restorations.some(({ moves, withdrawnSettings }) => moves.length + withdrawnSettings.length > 0);
    if (findings.length > 0 && !hasAliases) {
      deployment.done.findings = findings;
      return "stopped";
    }
    const begin = (): Promise<void> =>
      deployment.begin({ uses: uses ?? [], withdrawnSettings: toRecord(restorations) });
    const failures = restorations.some(changesTraffic) ? await this.#restoreTraffic(restorations, begin) : [];
    if (!workspace.usesTerraform) this.remaining.push(...describeLayersLeft(workspace, rollback, restorations));
    if (
      findings.length + this.remaining.length > 0 ||
      failures.some(({ code }) => code !== "access-denied" || !workspace.usesTerraform)
    ) {
      await begin();
      deployment.done.findings = findings;
      this.remaining.push(...failures.map((error) => ({ message: reasonOf(error), fix: error.fix })));
      return "incomplete";
    }
    if (failures[0]) warnOfDenial(failures[0], this.#job.host);

    const wasBackAlready = restorations.length > 0 && restorations.every(({ latest }) => latest === "has-code");
    try {
      const status = await this.#applyPlan();
      return status === "stopped" && this.#isConfirmed ? "incomplete" : status;
    } catch (error) {
      throwIfAborted();
      if (!(error instanceof ShipError) || !workspace.usesTerraform) throw error;
      if (!this.#isConfirmed && (!wasBackAlready || error.code === "not-approved")) throw error;
      await begin();
      const fix = error.code === "terraform-failed" ? this.#retryAdvice() : error.fix;
      this.remaining.push({ message: `Terraform is not in line yet: ${reasonOf(error)}`, fix });
      return "incomplete";
    }
  }

  async #restoreTraffic(restorations: Restoration[], begin: () => Promise<void>): Promise<ShipError[]> {
    const { services, deployment, approve, host } = this.#job;
    if (!(await approve(describeTraffic(restorations, this.#job.workspace), "Roll back?"))) throw notApproved(0);
    this.#isConfirmed = true;
    // Traffic does not wait for the store, and a store that fails does not cut the restoring short.
    const restoring = restoreTraffic(services, restorations, deployment.done, host);
    const recording = begin();
    await Promise.allSettled([restoring, recording]);
    await recording;
    return restoring;
  }

  #applyPlan(): Promise<DeployStatus> {
    const { workspace, rollback, deployment, options, planArguments, host } = this.#job;
    if (!workspace.usesTerraform) return deployment.verify();
    // The confirmation covers a plan that only catches up with what was confirmed.
    const approve: Approve = async (account, question) => {
      if (!this.#isConfirmed || !this.#filter?.onlyCatchesUp) return this.#job.approve(account, question);
      host.notify({ type: "text", text: `\n${account}\n` });
      return true;
    };
    const takesOver: TakesOver = ({ arn, shares }, { use, expected }) => {
      const withdrawn = withdrawnHashes(rollback, use.name).add(expected);
      const servesWithdrawn = shares.some(({ code }) => withdrawn.has(code?.hash ?? ""));
      return isRestored(rollback, use.name) && (isShifted(workspace, use.name, arn) || servesWithdrawn);
    };
    const ignore = [...(options.ignore ?? []), ...TRAFFIC_RULES.map((rule) => ({ rule }))];
    const rules = { ...options, ignore, allowOldCode: true };
    return deployment.converge({ planArguments, rules, approve, takesOver, filter: this.#filter, waitsForLock: false });
  }

  #retryAdvice(): string {
    const { workspace, rollback } = this.#job;
    const again = rollbackCommand(workspace, rollback);
    return `correct that, or ${checkOutOf(rollback.target, rollback.evidence)}; then run ${again}`;
  }
}

function reasonOf({ message, detail }: ShipError): string {
  return [message, detail].filter(Boolean).join("\n");
}

function toRecord(restorations: readonly Restoration[]): Attempt["withdrawnSettings"] {
  const withdrawn = restorations.flatMap(({ arn, earlier, withdrawnSettings: names }) =>
    earlier && names.length > 0 ? { arn, version: earlier.version, names } : [],
  );
  return withdrawn.length > 0 ? withdrawn : undefined;
}
