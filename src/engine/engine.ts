// A method for each command. Only `build` is loaded at once, so that it starts quickly.

import type { AllowResult } from "../build/allow.ts";
import { build } from "../build/build.ts";
import type { PlanQuery } from "../build/guard/compare.ts";
import type { Sbom } from "../build/sbom/cyclonedx.ts";
import type { StackShare } from "../build/stacks/share.ts";
import type { AuditLog } from "../releases/audit-log.ts";
import { fromWorkingFolder } from "../system/files/paths.ts";
import type { Host } from "../system/progress.ts";
import { commandLine } from "../terraform/next-steps.ts";
import { requireTerraform } from "../terraform/tfvars/file.ts";
import { findWorkspace, loadWorkspace } from "../workspace/load.ts";
import { sourceOf } from "../workspace/stack-source.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Lifetime } from "./lifetime.ts";
import type * as Options from "./options.ts";
import { type CheckResult, checkResult } from "./results/check.ts";
import { type RollbackApplyResult, rollbackApplyResult, type UpResult, upResult } from "./results/deployment.ts";
import { type GcResult, gcResult } from "./results/gc.ts";
import { type HistoryResult, historyResult } from "./results/history.ts";
import type { InitResult } from "./results/init.ts";
import type { InspectResult } from "./results/inspect.ts";
import { type PreviewResult, previewResult } from "./results/preview.ts";
import {
  type DevResult,
  type InvokeResult,
  invokeResult,
  type LogsResult,
  remoteInvokeResult,
  type TestResult,
} from "./results/run.ts";
import { type ShiftResult, shiftResult } from "./results/shift.ts";
import type { ResultFor } from "./results/stacks.ts";
import type { StatusResult } from "./results/status.ts";
import { chosenReleaseResult, type TfvarsResult, tfvarsResult } from "./results/tfvars.ts";
import { type VerifyResult, verifyResult } from "./results/verify.ts";
import { requireDeployable } from "./top-level.ts";
import { requireValid } from "./validate.ts";

/** Each method resolves to the document that its command prints with `--json`, or rejects with a ShipError. */
export class Engine {
  readonly #lifetime: Lifetime;

  /** @internal */
  constructor(lifetime: Lifetime) {
    this.#lifetime = lifetime;
  }

  /** Writes the config and lambda-ship.tf, and migrates what Terraform packages today. */
  init(options: Options.InitOptions = {}): Promise<InitResult> {
    return this.#lifetime.run(options, async (choice, host) => {
      const [{ init }, { initResult }] = await Promise.all([import("../migrate/init.ts"), import("./results/init.ts")]);
      const run = options.function?.length ? (await import("../migrate/adopt/adopt.ts")).adopt : init;
      return initResult(await run({ ...options, ...choice }, host));
    });
  }

  /** Builds and stores each package, and writes the tfvars file. */
  build<const Stack extends Options.StackChoice | undefined = undefined>(
    options: Options.ForStacks<Options.BuildOptions, Stack> = {},
  ): Promise<ResultFor<Stack, TfvarsResult>> {
    const one = async (workspace: Workspace, host: Host, share?: StackShare): Promise<TfvarsResult> => {
      requireValid.build(options);
      const own = { ...options, ...share };
      const source = sourceOf(workspace);
      if (source) {
        const { buildProtected } = await import("../build/protected/build.ts");
        return tfvarsResult(await buildProtected(workspace, source, own, host), workspace);
      }
      if (own.shard) {
        const { buildShard } = await import("../build/shard.ts");
        return tfvarsResult(await buildShard(workspace, own, own.shard, host), workspace);
      }
      await requireDeployable(workspace, host);
      const run = own.check ? (await import("../build/is-current.ts")).checkBuild : build;
      return tfvarsResult(await run(workspace, own, host), workspace);
    };
    return this.#lifetime.inStacks(options, one, (call) => {
      requireValid.build(options);
      return call.building({ ...options, writesTfvars: !options.check && !options.shard }, one);
    }) as Promise<ResultFor<Stack, TfvarsResult>>;
  }

  /** What a build would change. Writes neither to the store nor to tfvars. */
  preview<const Stack extends Options.StackChoice | undefined = undefined>(
    options: Options.ForStacks<Options.PreviewOptions, Stack> = {},
  ): Promise<ResultFor<Stack, PreviewResult>> {
    const one = async (workspace: Workspace, host: Host, share?: StackShare): Promise<PreviewResult> => {
      requireValid.preview(options);
      // A planning file is of use without a baseline. A comparison would call every package new.
      if (options.varFile === undefined && options.against === undefined) await requireDeployable(workspace, host);
      const { preview } = await import("../build/preview.ts");
      const varFile =
        options.varFile && fromWorkingFolder(options.varFile.replaceAll("{stack}", workspace.stack ?? "default"));
      const source = sourceOf(workspace);
      if (source)
        return (await import("./protected.ts")).previewProtected(
          workspace,
          source,
          { ...options, ...share, varFile },
          host,
        );
      return previewResult(await preview(workspace, { ...options, ...share, varFile }, host), workspace);
    };
    return this.#lifetime.inStacks(options, one, (call) => {
      requireValid.previewOfStacks(options);
      return call.building({ only: options.only, writesTfvars: false }, one);
    }) as Promise<ResultFor<Stack, PreviewResult>>;
  }

  /** What makes a package large, by dependency. Writes neither to the store nor to tfvars. */
  inspect(options: Options.InspectOptions): Promise<InspectResult> {
    return this.#lifetime.inWorkspace(options, async (workspace, host) => {
      const { inspect } = await import("../build/inspect/inspect.ts");
      return inspect(workspace, options.name, host);
    });
  }

  /** What the build in tfvars, or a stored release, holds: a CycloneDX document. */
  sbom(options: Options.SbomOptions = {}): Promise<Sbom> {
    return this.#lifetime.inDeployable(options, async (workspace, host) =>
      (await import("../build/sbom/sbom.ts")).sbom(workspace, options.release, host),
    );
  }

  /** Loads each handler from its zip as Lambda would, without calling it. */
  test(options: Options.TestOptions = {}): Promise<TestResult> {
    return this.#lifetime.inWorkspace(options, async (workspace, host) => {
      requireValid.test(options);
      const { testHandlers } = await import("../build/local/test.ts");
      return { packages: Object.fromEntries(await testHandlers(workspace, options, host)) };
    });
  }

  /** Calls a package's handler. A handler that fails is a result, and no rejection. */
  invoke(options: Options.InvokeOptions): Promise<InvokeResult> {
    return this.#lifetime.inWorkspace(options, async (workspace, host) => {
      requireValid.invoke(options);
      const event = (await import("../starts/run/event.ts")).readEvent(options);
      if (!options.local) {
        const { invoke } = await import("../deploy/remote/invoke.ts");
        return remoteInvokeResult(await invoke(workspace, { ...options, event }, host));
      }
      const { invokeLocally } = await import("../build/local/invoke.ts");
      return invokeResult(await invokeLocally(workspace, { ...options, event }, host));
    });
  }

  /** Reads the log of a package's function. */
  logs(options: Options.LogsOptions): Promise<LogsResult> {
    return this.#lifetime.inWorkspace(options, async (workspace, host) => {
      requireValid.logs(options);
      return (await import("../deploy/remote/logs.ts")).logs(workspace, options, host);
    });
  }

  /** Builds, gives the functions the new code, and does so again after each edit. Only on a stack with `dev: true`. */
  dev(options: Options.DevOptions = {}): Promise<DevResult> {
    return this.#lifetime.run(options, async (choice, host) => {
      const { dev } = await import("../deploy/dev/dev.ts");
      await (await import("./dev-prefix.ts")).warnOfSharedPrefix(loadWorkspace(choice, { notify: () => {} }), host);
      return { functions: await dev((quiet) => loadWorkspace(choice, quiet), options, host) };
    });
  }

  /** Finds the traps in a Terraform plan. Works without a config too, with the rules that need none. */
  check(options: Options.CheckOptions = {}): Promise<CheckResult> {
    return this.#lifetime.run(options, async (choice, host) => {
      requireValid.check(options);
      if (options.out !== undefined) {
        const { savePlan } = await import("../deploy/save-plan.ts");
        const out = fromWorkingFolder(options.out);
        const review = await savePlan(loadWorkspace(choice, host), { ...options, out }, host);
        return Object.assign(checkResult(review, options), { saved: review.saved ?? null });
      }
      const { check } = await import("../deploy/check/check.ts");
      const workspace = (choice.stack === undefined ? findWorkspace : loadWorkspace)(choice, host);
      const plan = options.plan && fromWorkingFolder(options.plan);
      return checkResult(await check(workspace, { ...options, plan }, host), options);
    });
  }

  /** @internal The guard that `init` writes. Resolves to its message, if the plan must stop. */
  findForgottenBuild(query: PlanQuery): Promise<string | undefined> {
    return this.#lifetime.run({}, async (_choice, host) =>
      (await import("../build/guard/compare.ts")).findForgottenBuild(query, host),
    );
  }

  /** `check --guard`: the program of a data source that builds what it needs to compare. */
  guard(options: Options.GuardOptions): Promise<Record<string, string>> {
    return this.#lifetime.inWorkspace(options, async (workspace, host) => {
      const { guard } = await import("../deploy/check/guard.ts");
      await guard(workspace, options.query, host);
      return {};
    });
  }

  /** Builds, plans, checks, asks, applies, shifts and verifies. */
  up(options: Options.UpOptions = {}): Promise<UpResult> {
    return this.#lifetime.inDeployable(options, async (workspace, host) => {
      requireTerraform(workspace, "up", `run ${commandLine("deploy", workspace)}`);
      const { up } = await import("../deploy/up.ts");
      const release = await (await import("./protected.ts")).releaseToDeploy(workspace, options, host);
      return upResult(await up(workspace, { ...options, release }, host), workspace, options);
    });
  }

  /** Builds, tests, asks, updates the `functions` of the packages, shifts and verifies, without Terraform. */
  deploy(options: Options.DeployOptions = {}): Promise<UpResult> {
    return this.#lifetime.inWorkspace(options, async (workspace, host) => {
      const { deploy } = await import("../deploy/direct/deploy.ts");
      const release = sourceOf(workspace)
        ? await (await import("./protected.ts")).releaseForFunctions(workspace, options, host)
        : options.release;
      return upResult(await deploy(workspace, { ...options, release }, host), workspace, {}, "deploy");
    });
  }

  /** Moves the `traffic` aliases to the versions that were applied, and back if those fail. */
  shift(options: Options.ShiftOptions = {}): Promise<ShiftResult> {
    return this.#lifetime.inDeployable(options, async (workspace, host) => {
      requireValid.shift(options);
      const { abortShift, shift } = await import("../deploy/shift/command.ts");
      return shiftResult(await (options.abort ? abortShift : shift)(workspace, options, host), workspace);
    });
  }

  /** Compares the code that Lambda runs with the tfvars file. */
  verify<const Stack extends Options.StackChoice | undefined = undefined>(
    options: Options.ForStacks<Options.VerifyOptions, Stack> = {},
  ): Promise<ResultFor<Stack, VerifyResult>> {
    const one = async (workspace: Workspace, host: Host): Promise<VerifyResult> => {
      await requireDeployable(workspace, host);
      const { verify } = await import("../deploy/verify/verify.ts");
      return verifyResult(await verify(workspace, options, host));
    };
    return this.#lifetime.inStacks(options, one, (call) => call.each(one)) as Promise<ResultFor<Stack, VerifyResult>>;
  }

  /** What serves in each stack. If one cannot be asked, it rejects with a StacksError, which has the others too. */
  status(options: Options.StatusOptions = {}): Promise<StatusResult> {
    return this.#lifetime.inTopLevel(options, async (top, host) =>
      (await import("./results/status.ts")).statusResult(top, options, host),
    );
  }

  /** Puts on record that these packages' present code may be deployed, although `old-code` stops it. */
  allow(options: Options.AllowOptions): Promise<AllowResult> {
    return this.#lifetime.inDeployable(options, async (workspace, host) => {
      requireValid.allow(options);
      return (await import("../build/allow.ts")).allow(workspace, options, host);
    });
  }

  /** The stack's releases and deployments, and what runs. With `log`, all that was done to it, and by whom. */
  history(options: Options.HistoryOptions & { log: true }): Promise<AuditLog>;
  history(options?: Options.HistoryOptions): Promise<HistoryResult>;
  history(options: Options.HistoryOptions & { log?: boolean } = {}): Promise<HistoryResult | AuditLog> {
    return this.#lifetime.inDeployable(options, async (workspace, host) => {
      const limit = options.limit ?? Number.POSITIVE_INFINITY;
      if (options.log) return (await import("../releases/audit-log.ts")).readAuditLog(workspace, limit, host);
      const { history } = await import("../releases/history.ts");
      return historyResult(await history(workspace, { ...options, limit }, host), workspace);
    });
  }

  /** Writes the tfvars of a release, by default the one that runs, without building. */
  pull(options: Options.PullOptions = {}): Promise<TfvarsResult> {
    return this.#lifetime.inDeployable(options, async (workspace, host) => {
      const { pull } = await import("../releases/pull.ts");
      const outcome = await pull(workspace, options, host);
      // An edit makes no pin stale where the sources are never built.
      if (!sourceOf(workspace)) await (await import("../build/guard/pulled.ts")).notePull(workspace);
      return chosenReleaseResult(outcome, workspace);
    });
  }

  /** Writes the tfvars of an earlier release, by default the last good one. With `apply`, deploys it too. */
  rollback(options: Options.RollbackApplyOptions): Promise<RollbackApplyResult>;
  rollback(options?: Options.RollbackOptions): Promise<TfvarsResult>;
  rollback(options: Partial<Options.RollbackApplyOptions> = {}): Promise<TfvarsResult | RollbackApplyResult> {
    return this.#lifetime.inDeployable(options, async (workspace, host) => {
      if (options.apply) {
        const { applyRollback } = await import("../deploy/apply-rollback.ts");
        return rollbackApplyResult(await applyRollback(workspace, options, host), workspace, options);
      }
      const { rollback } = await import("../releases/rollback.ts");
      return chosenReleaseResult(await rollback(workspace, options, host), workspace);
    });
  }

  /** Copies a release to another stack, byte for byte, and writes that stack's tfvars. */
  promote<const To extends Options.StackChoice>(
    options: Options.PromoteOptions<To>,
  ): Promise<ResultFor<To, TfvarsResult>> {
    const one = async (target: Workspace, host: Host): Promise<TfvarsResult> => {
      const { promoteWhole } = await import("./protected.ts");
      const source = target.withStack(options.from);
      return chosenReleaseResult(await promoteWhole(source, target, { ...options, id: options.release }, host), target);
    };
    return this.#lifetime.inStacks({ ...options, stack: options.to ?? [] }, one, (call) =>
      call.promote(options),
    ) as Promise<ResultFor<To, TfvarsResult>>;
  }

  /** Finds the artifacts that nothing refers to. Once approved, marks them, and deletes those marked earlier. */
  gc(options: Options.GcOptions = {}): Promise<GcResult> {
    return this.#lifetime.inWorkspace(options, async (workspace, host) => {
      requireValid.gc(options);
      const { gc } = await import("../releases/gc/gc.ts");
      return gcResult(await gc(workspace, options, host), workspace);
    });
  }

  /** Aborts the calls that are running, waits for them, and ends the engine's threads and connections. */
  close(): Promise<void> {
    return this.#lifetime.close();
  }
}
