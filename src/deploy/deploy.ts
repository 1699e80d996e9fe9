import { clearDirectUpdates } from "../build/guard/direct-update.ts";
import type { Goal } from "../releases/goal.ts";
import { type AttemptStart, beginAttempt, type OpenAttempt } from "../releases/log/attempt.ts";
import type { LoggedFlags } from "../releases/log/signature.ts";
import { connectToLambda, type LambdaAccess } from "../releases/running/observe.ts";
import type { ServingReader } from "../releases/running/serving.ts";
import type { AttemptEnding } from "../store/records/deployments.ts";
import type { Store } from "../store/store.ts";
import { despiteAbort } from "../system/abort.ts";
import { codeOf } from "../system/errors.ts";
import type { Host } from "../system/progress.ts";
import { findPackageUses, type PackageUse } from "../terraform/package-use.ts";
import { readPlanArguments, tfvarsArguments } from "../terraform/plan/arguments.ts";
import { withPlanFile } from "../terraform/plan/plan-files.ts";
import type { Resource } from "../terraform/resource.ts";
import { withoutListing } from "../workspace/functions.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Approve } from "./approval.ts";
import type { MovedAlias } from "./change/aliases.ts";
import type { Finding } from "./check/finding.ts";
import type { RuleOptions } from "./check/review.ts";
import { describeRepairs, findRepairs, repair, type TakesOver } from "./repair.ts";
import { Rollout, type RolloutOptions, type Stage } from "./rollout.ts";
import type { ShiftReport } from "./shift/report.ts";
import { type Comparison, compareWithLambda, recordIfLive, type Verification } from "./verify/verify.ts";

/** The flags of every command that applies. */
export interface DeployOptions extends RuleOptions, LambdaAccess, LoggedFlags {
  yes?: boolean | undefined;
  planArguments?: readonly string[] | undefined;
}

export type DeployStatus = "live" | "applied" | "stopped" | "drifted" | "superseded" | "incomplete" | "reverted";

export interface DeployResult {
  status: DeployStatus;
  findings: Finding[];
  stages: Stage[];
  /** The functions whose code was set through Lambda's API. */
  repaired: string[];
  moved: MovedAlias[];
  /** Undefined if no alias had to be shifted. */
  shift: ShiftReport | undefined;
  /** Undefined if it did not get that far. */
  verification: Verification | undefined;
  /** The functions and layers as the deployment found them. */
  before: readonly PackageUse[] | undefined;
}

export interface Convergence
  extends Pick<RolloutOptions, "planArguments" | "filter" | "judge" | "rules" | "waitsForLock"> {
  approve: Approve;
  takesOver?: TakesOver | undefined;
}

const ENDINGS: Readonly<Partial<Record<DeployStatus, AttemptEnding>>> = {
  live: "succeeded",
  applied: "applied",
  superseded: "superseded",
  incomplete: "incomplete",
};

export function readDeployArguments(workspace: Workspace, { planArguments = [] }: DeployOptions): string[] {
  return [...tfvarsArguments(workspace), ...readPlanArguments(planArguments, ["-destroy", "-refresh-only"])];
}

/** Makes a goal live. An attempt is on record from the first change, and its outcome after the last. */
export class Deployment {
  /** What has been done so far. */
  readonly done: Omit<DeployResult, "status"> = {
    ...{ findings: [], stages: [], repaired: [], moved: [] },
    ...{ shift: undefined, verification: undefined, before: undefined },
  };
  /** Called once the deployment is approved: with its first change, or at the end if nothing had to change. */
  onBegin: (() => Promise<void>) | undefined;
  /** Set by `deploy`, which has found its functions, and reads no state. */
  configured: Comparison["configured"];
  readonly #workspace: Workspace;
  readonly #store: Store;
  readonly #flags: DeployOptions;
  readonly #host: Host;
  readonly #goal: Goal;
  #attempt: OpenAttempt | undefined;

  constructor(workspace: Workspace, store: Store, goal: Goal, flags: DeployOptions, host: Host) {
    this.#workspace = workspace;
    this.#store = store;
    this.#flags = flags;
    this.#host = host;
    this.#goal = goal;
  }

  /** Runs the deployment's steps, and records how they ended. */
  async run(steps: () => Promise<DeployStatus>): Promise<DeployResult> {
    try {
      const status = await steps();
      const { verification } = this.done;
      if (status === "applied") clearDirectUpdates(this.#workspace);
      if (status === "live" && !this.#attempt) await this.onBegin?.();
      const deliberately = { isDeliberate: true, flags: this.#flags };
      if (status === "live" && verification)
        await recordIfLive(this.#workspace, this.#store, verification, deliberately, this.#host);
      await this.#attempt?.end(ENDINGS[status] ?? "failed");
      return { status, ...this.done };
    } catch (error) {
      const wasInterrupted = ["interrupted", "aborted", "not-approved"].includes(codeOf(error) ?? "");
      await despiteAbort(() => this.#attempt?.end(wasInterrupted ? "interrupted" : "failed"));
      throw error;
    }
  }

  /** Puts the attempt on record, unless it is. */
  async begin(start: Pick<AttemptStart, "uses" | "withdrawnSettings">): Promise<void> {
    if (this.#attempt) return;
    await this.onBegin?.();
    const { artifacts } = this.#goal;
    const attempt = { ...start, artifacts, flags: this.#flags };
    this.#attempt = await beginAttempt(this.#workspace, this.#store, attempt, this.#host);
  }

  /** The functions and layers to which Terraform gives our packages. */
  usesIn(state: readonly Resource[]): PackageUse[] {
    return findPackageUses(state, withoutListing(this.#workspace, this.#goal.artifacts));
  }

  /** Applies, compares with Lambda, and changes what Terraform did not. */
  converge(convergence: Convergence): Promise<DeployStatus> {
    return withPlanFile(async (planFile) => {
      const rollout = new Rollout({
        ...{ ...convergence, planFile, workspace: this.#workspace, host: this.#host },
        beforeChange: (state) => this.begin({ uses: this.usesIn(state) }),
        onOvertaken: async () => {
          await this.#attempt?.end("superseded");
          this.#attempt = undefined;
        },
      });
      try {
        return await this.#converge(rollout, convergence);
      } finally {
        Object.assign(this.done, { findings: rollout.findings, stages: rollout.stages });
        this.done.before ??= rollout.before && this.usesIn(rollout.before);
      }
    });
  }

  /** Moves the `traffic` aliases, after a verification that gave `status`. */
  async shift(status: DeployStatus, approve?: Approve): Promise<DeployStatus> {
    const { verification } = this.done;
    if (verification === undefined || (status !== "live" && status !== "applied")) return status;
    const shift = await (await import("./shift/shift.ts")).shiftTraffic({
      ...{
        workspace: this.#workspace,
        store: this.#store,
        options: this.#flags,
        host: this.#host,
        verification,
        approve,
      },
      begin: () => this.begin({ uses: verification.inspected.map(({ verdict }) => verdict.use) }),
      isOvertaken: async () => (await this.#attempt?.isOvertaken()) ?? false,
    });
    if (shift === undefined) return status;
    Object.assign(this.done, { shift, verification: undefined });
    return shift.status === "reverted" ? "reverted" : this.verify();
  }

  async #converge(rollout: Rollout, { approve, takesOver }: Convergence): Promise<DeployStatus> {
    if ((await rollout.run()) === "stopped") return "stopped";
    const status = await this.verify();
    const inspected = this.done.verification?.inspected ?? [];
    // A repair would undo the deployment that has overtaken this one.
    const repairs = status === "superseded" ? [] : findRepairs(inspected, takesOver);
    if (repairs.length === 0 || !(await approve(describeRepairs(repairs), "Put the code back?"))) return status;

    await this.begin({ uses: inspected.map(({ verdict }) => verdict.use) });
    const services = { store: this.#store, lambda: connectToLambda(this.#workspace, this.#flags) };
    this.done.moved.push(...(await repair(services, repairs, this.#host)));
    this.done.repaired.push(...repairs.flatMap(({ setsCode, verdict }) => (setsCode ? verdict.address : [])));
    this.done.verification = undefined;
    // Terraform moves the aliases to the versions that were just published.
    if (repairs.some(({ publishes }) => publishes) && (await rollout.run()) === "stopped") return "stopped";
    return this.verify();
  }

  /** `reader` may have read some of it already. */
  async verify(reader?: ServingReader): Promise<DeployStatus> {
    const options = { ...this.#flags, goal: this.#goal, configured: this.configured, reader };
    const verification = await compareWithLambda(this.#workspace, this.#store, options, this.#host);
    this.done.verification = verification;
    if (verification.release !== undefined) return "live";
    if (await this.#attempt?.isOvertaken()) return "superseded";
    const onlyWaits = verification.inspected.every(
      ({ verdict, routes }) =>
        !verdict.fault &&
        routes.every(
          ({ route, verdict: own }) => !own?.fault || (own.fault.status === "not-serving" && route.mover === "other"),
        ),
    );
    return onlyWaits ? "applied" : "drifted";
  }
}
