// One try at a `deploy`: look, refuse or ask, and then, in the stack's turn, update, shift, verify and record.

import type { Timeline } from "../../releases/log/timeline.ts";
import { hasEntries, updatePointer } from "../../releases/pointer.ts";
import { type ConfiguredFunction, FOREIGN, toUse } from "../../releases/running/configured.ts";
import type { Artifact } from "../../store/artifact.ts";
import { isAborted } from "../../system/abort.ts";
import { ShipError } from "../../system/errors.ts";
import { step } from "../../system/progress.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { againstState } from "../against-state.ts";
import type { Approve } from "../approval.ts";
import type { Finding } from "../check/finding.ts";
import { ignoredRules } from "../check/review.ts";
import { Deployment, type DeployResult, type DeployStatus } from "../deploy.ts";
import { LoadFirst } from "../load-first/load-first.ts";
import type { UpOutcome } from "../up.ts";
import { describeChanges } from "./account.ts";
import type { Choosing, Chosen } from "./choose.ts";
import type { FirstLook } from "./first-look.ts";
import { describeInfrastructure } from "./infrastructure.ts";
import { describeMissing, entriesForMissing } from "./missing.ts";
import { findOldCodeIn } from "./old-code.ts";
import type { DirectOptions } from "./options.ts";
import { requireOwnConfigured } from "./ownership.ts";
import { findRefusals } from "./refusals.ts";
import { asFound, changes, type Survey, type Surveyed, surveyFunctions, toSubject } from "./survey.ts";
import type { Turn, Turns } from "./turns.ts";
import { Updates } from "./updates.ts";

interface DeployJob extends Choosing, Chosen {
  look: FirstLook;
  recent: Timeline;
  options: DirectOptions;
  approve: Approve;
  turns: Turns;
  lastTurn: number;
}

export class DeploySteps {
  readonly #job: DeployJob;
  readonly #survey: Survey;
  readonly #deployment: Deployment;

  constructor(job: DeployJob) {
    const { workspace, store, goal, options, recent, host } = job;
    const { reader } = job.look;
    this.#job = job;
    this.#survey = { ...job, reader, last: recent.deployments[0], ignore: ignoredRules(workspace, options) };
    this.#deployment = new Deployment(workspace, store, goal, options, host);
  }

  /** Undefined if another deploy came first. Nothing has been changed then. */
  async run(): Promise<UpOutcome | undefined> {
    const { workspace, store, outcome, options, approve } = this.#job;
    const { done } = this.#deployment;
    const { all, functions, findings } = await this.#look();
    Object.assign(done, { findings, before: functions.map(asFound) });
    const built = await againstState(outcome, done, store);
    const missing = all.filter(({ latest }) => latest === undefined);
    const changing = functions.filter(changes);
    if (missing.length + findings.length === 0 && changing.length > 0) {
      if (options.onlyShifts) this.#requireCode(changing);
      if (!(await approve(describeChanges(changing, built.packages, workspace), "Deploy?"))) throw notApproved();
    }
    const result = await (missing.length + findings.length > 0 ? this.#stop(all, missing) : this.#deploy(functions));
    return result && { ...result, built };
  }

  /** The handlers load meanwhile. */
  async #look(): Promise<{ all: ConfiguredFunction[]; functions: Surveyed[]; findings: Finding[] }> {
    const { workspace, store, packages, artifacts, goal, recent, options, host } = this.#job;
    const survey = this.#survey;
    const names = packages.flatMap(({ name }) => (artifacts.has(name) ? name : []));
    const code = { workspace, store, artifacts: goal.artifacts };
    const loading = options.test === false ? undefined : new LoadFirst(code, names, survey.ignore, host);
    try {
      const { all, functions, uses, findings } = await step(host, "Check functions", [], async () => {
        const all = (await this.#job.look.functions).filter(({ name }) => names.includes(name));
        await requireOwnConfigured(all, survey.last, workspace, store);
        const functions = await surveyFunctions(all, survey);
        const uses = all
          .filter(({ arn }) => functions.find((one) => one.arn === arn)?.setsCode ?? true)
          .map((one) => toUse(one, artifacts.get(one.name) as Artifact));
        const findings = await Promise.all([
          options.allowOldCode ? [] : findOldCodeIn(uses, { workspace, store, recent, release: options.release }),
          findRefusals(functions, { ...survey, isChosen: options.release !== undefined }),
        ]);
        return { all, functions, uses, findings: findings.flat() };
      });
      return {
        all,
        functions,
        findings: [...findings, ...((await loading?.judge(functions.map(asFound), uses)) ?? [])],
      };
    } finally {
      await loading?.close();
    }
  }

  /** Changes no function. Terraform must not create one with code that was refused. */
  async #stop(all: readonly ConfiguredFunction[], missing: ConfiguredFunction[]): Promise<DeployResult | undefined> {
    const { workspace, store, pointer } = this.#job;
    const { done } = this.#deployment;
    const stopped = (): DeployResult => ({ status: "stopped", ...done });
    const refusesCode = done.findings.some(({ rule }) => rule === "old-code" || rule === "load-failed");
    if (missing.length === 0 || refusesCode) return stopped();
    const entries = entriesForMissing(all, this.#survey);
    if (!hasEntries(pointer, entries, workspace)) {
      const wrote = await this.#inTurn(() => updatePointer(workspace, store, entries).then(() => true));
      if (!wrote) return undefined;
    }
    this.#showInfrastructure("The infrastructure's repository needs this Terraform:", missing);
    done.findings.push(...missing.map((one) => describeMissing(one, workspace, this.#job.options.release)));
    return stopped();
  }

  async #deploy(functions: readonly Surveyed[]): Promise<DeployResult | undefined> {
    const { workspace, artifacts, pointer, turns, lastTurn } = this.#job;
    const deployment = this.#deployment;
    if (functions.some(changes) || !hasEntries(pointer, artifacts, workspace))
      return this.#inTurn((turn) => deployment.run(() => this.#change(functions, turn)));
    if (!(await turns.isStillLast(lastTurn))) return undefined;
    deployment.configured = functions.map((one) => toSubject(one));
    return deployment.run(() => deployment.verify(this.#survey.reader));
  }

  async #change(functions: readonly Surveyed[], turn: Turn): Promise<DeployStatus> {
    const { workspace, store, artifacts, host } = this.#job;
    const deployment = this.#deployment;
    const updates = new Updates({ store, lambda: this.#survey.reader.lambda }, host);
    // A rollback that has cut in decides what the functions get.
    const undo = async (): Promise<string | undefined> =>
      !isAborted() && (await turn.isLost().catch(() => false)) ? undefined : updates.undo();
    const status = await this.#updateAndShift(functions, updates).catch(async (error: unknown) => {
      const undone = deployment.done.shift?.status === "live" ? undefined : await undo();
      if (undone && isAborted()) host.notify({ type: "text", text: undone });
      const { code, message, fix, detail } = ShipError.from(error);
      throw undone
        ? new ShipError({ code, message, fix, detail: [detail, undone].filter(Boolean).join("\n"), cause: error })
        : error;
    });
    if (status === "reverted" || (status === "drifted" && deployment.done.shift === undefined)) {
      const undone = await undo();
      if (undone) host.notify({ type: "text", text: undone });
      return status;
    }
    if (status === "superseded" || (await turn.isLost())) return "superseded";

    await updatePointer(workspace, store, artifacts);
    deployment.done.repaired = functions.flatMap(({ setsCode, address }) => (setsCode ? address : []));
    const isAdopted = ({ arn, digest }: Surveyed): boolean =>
      digest === FOREIGN && !this.#survey.last?.functions?.some((one) => one.arn === arn);
    const heading = "So that no apply takes this code back, the infrastructure's Terraform needs these lines:";
    this.#showInfrastructure(heading, functions.filter(isAdopted));
    return status;
  }

  async #updateAndShift(functions: readonly Surveyed[], updates: Updates): Promise<DeployStatus> {
    const deployment = this.#deployment;
    const changing = functions.filter(changes);
    if (changing.length > 0) {
      await deployment.begin({ uses: functions.map(asFound) });
      await updates.apply(changing);
    }
    const { reader, isFresh } = this.#job.look;
    for (const { arn } of changing) reader.forget(arn);
    deployment.configured = functions.map((one) => toSubject(one, updates.versions.get(one.arn)));
    const status = await deployment.verify(isFresh ? reader : undefined);
    return changing.some(({ shifts }) => shifts) ? deployment.shift(status) : status;
  }

  /** Undefined if another deploy has had a turn since this one looked. */
  async #inTurn<T>(work: (turn: Turn) => Promise<T>): Promise<T | undefined> {
    const turn = await this.#job.turns.takeAfter(this.#job.lastTurn);
    return turn && work(turn).finally(() => turn.release());
  }

  #showInfrastructure(heading: string, functions: readonly ConfiguredFunction[]): void {
    const hcl = functions.length > 0 ? describeInfrastructure(functions, this.#job.workspace) : undefined;
    if (hcl) this.#job.host.notify({ type: "text", text: `\n${heading}\n\n${hcl}\n` });
  }

  #requireCode(changing: readonly Surveyed[]): void {
    const behind = changing.find(({ setsCode }) => setsCode);
    if (behind === undefined) return;
    throw new ShipError({
      code: "not-applied",
      message: `${behind.address} does not have the code of release ${this.#job.options.release}, so no alias was moved`,
      fix: `run ${commandLine("deploy", this.#job.workspace)}`,
    });
  }
}

function notApproved(): ShipError {
  const message = "the deploy was not approved, so no function was changed";
  return new ShipError({ code: "not-approved", message, fix: "run the command again, and answer y" });
}
