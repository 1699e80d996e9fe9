// Nothing is deployed that did not load. Only the plan says what changes, so until then we work on a guess.

import { availableParallelism } from "node:os";
import type { HandlerTest } from "../../build/local/test.ts";
import { deploymentLog } from "../../store/records/deployments.ts";
import { readRelease } from "../../store/records/releases.ts";
import { onAbort } from "../../system/abort.ts";
import { Budget } from "../../system/concurrency.ts";
import { currentContext, withContext } from "../../system/context.ts";
import { remember } from "../../system/memo.ts";
import { type Host, report, step } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { findPackageUses, type PackageUse } from "../../terraform/package-use.ts";
import type { Plan } from "../../terraform/plan/plan.ts";
import { variablesOf } from "../../terraform/resource.ts";
import { withoutListing } from "../../workspace/functions.ts";
import { type IgnoredRule, isIgnored } from "../../workspace/ignored-rules.ts";
import type { Package } from "../../workspace/workspace.ts";
import type { Finding } from "../check/finding.ts";
import type { StoredCode } from "./stored-handler.ts";

const LOG_LINES_SHOWN = 20;
/** They name what only Lambda has, or would lead the handler to AWS. */
const FOR_THE_RUNTIME = /^(AWS_|LD_|NODE_(OPTIONS|PATH)$|PYTHON|JAVA_|PATH$|HOME$|_)|_proxy$/i;

/** Starts at once. Call `close` when the deployment ends. */
export class LoadFirst {
  readonly #code: StoredCode;
  readonly #names: readonly string[];
  readonly #ignore: readonly IgnoredRule[];
  readonly #host: Host;
  readonly #stop = new AbortController();
  readonly #context = { ...currentContext(), signal: this.#stop.signal };
  readonly #stopListening = onAbort(() => this.#stop.abort());
  readonly #cores = new Budget(availableParallelism());
  readonly #started = new Map<string, Promise<HandlerTest>>();
  readonly #judged = new Set<string>();
  readonly #guessing: Promise<unknown>;

  /** `names` are the packages that the command may deploy. */
  constructor(code: StoredCode, names: readonly string[], ignore: readonly IgnoredRule[], host: Host) {
    this.#code = code;
    this.#names = names;
    this.#ignore = ignore;
    this.#host = host;
    // A failure that matters comes again when the plan asks for that package.
    this.#guessing = withContext(this.#context, () => this.#guess()).catch(() => {});
  }

  /** An error for each function that the plan gives code which does not load. */
  judgePlan(plan: Plan): Promise<Finding[]> {
    const artifacts = withoutListing(this.#code.workspace, this.#code.artifacts);
    return this.judge(findPackageUses(plan.priorResources, artifacts), findPackageUses(plan.resources, artifacts));
  }

  /** The same for functions that are `now` like this, and would then be like `uses`. */
  async judge(now: readonly PackageUse[], uses: readonly PackageUse[]): Promise<Finding[]> {
    const { workspace } = this.#code;
    const host = this.#host;
    const before = new Map(now.map((use) => [use.resource.address, use]));
    const changed = uses.filter(({ resource, digest }) => before.get(resource.address)?.digest !== digest);
    const addressesOf = ({ name }: Package): string[] =>
      uses
        .flatMap((use) => (use.name === name ? use.resource.address : []))
        .filter((address) => !isIgnored(this.#ignore, "load-failed", address));
    const packages = this.#affectedBy((name) => changed.some((use) => use.name === name)).filter(
      (pkg) => addressesOf(pkg).length > 0 && !this.#judged.has(pkg.name),
    );
    if (packages.length === 0) return [];

    const names = packages.map(({ name }) => name);
    const resultOf = async (pkg: Package): Promise<HandlerTest & { pkg: Package }> => {
      this.#judged.add(pkg.name);
      const result = await this.#loadAsPlanned(pkg, uses.find(({ name }) => name === pkg.name) as PackageUse);
      report(host, pkg.name, result.status === "failed" ? "failed" : "done", "");
      return { ...result, pkg };
    };
    const results = await step(host, "Load handlers", names, () => Promise.all(packages.map(resultOf)));
    const skipped = results.filter(({ status }) => status === "skipped");
    for (const reason of new Set(skipped.map((one) => one.reason))) {
      const own = skipped.flatMap((one) => (one.reason === reason ? one.pkg.name : []));
      host.notify({ type: "text", text: `Not loaded first: ${listSome(own, 20)} (${reason}).` });
    }
    return results
      .filter(({ status }) => status === "failed")
      .flatMap(({ pkg, reason, log }) => {
        const tail = log?.trimEnd().split("\n").slice(-LOG_LINES_SHOWN).join("\n");
        if (tail) host.notify({ type: "text", text: `${pkg.name} printed:\n${tail}` });
        const message = `the handler of ${quote(pkg.name)} does not load: ${reason}`;
        const fix = `correct that, and try it with ${commandLine(`test ${pkg.name}`, workspace)}; if it loads only on Lambda, give the package testEnv, or test: false`;
        return addressesOf(pkg).map(
          (address): Finding => ({ rule: "load-failed", level: "error", address, message, fix }),
        );
      });
  }

  /** Ends the handlers that were started on a wrong guess. */
  async close(): Promise<void> {
    this.#stopListening();
    this.#stop.abort();
    await Promise.allSettled([this.#guessing, ...this.#started.values()]);
  }

  async #guess(): Promise<unknown> {
    const { workspace, store, artifacts } = this.#code;
    const [last] = await deploymentLog(store, destinationOf(workspace)).latest(1);
    const deployed = last && (await readRelease(store, workspace.stack, last.release));
    const likely = this.#affectedBy((name) => deployed?.packages[name]?.digest !== artifacts.get(name)?.digest);
    return Promise.allSettled(likely.map((pkg) => this.#load(pkg)));
  }

  /** A layer is loaded through its functions. */
  #affectedBy(hasChanged: (name: string) => boolean): Package[] {
    const { packages, config } = this.#code.workspace;
    return packages
      .filter(({ name, target }) => !target.layer && (config.packages[name]?.test ?? config.defaults?.test ?? true))
      .filter(({ name }) => this.#names.includes(name))
      .filter(({ name, layers }) => [name, ...(layers?.packages ?? [])].some(hasChanged));
  }

  /** Most handlers read a variable as they load, and only the function has its value. */
  async #loadAsPlanned(pkg: Package, { resource }: PackageUse): Promise<HandlerTest> {
    const without = await this.#load(pkg);
    const planned = Object.entries(variablesOf(resource.values)).filter(
      (entry): entry is [string, string] => typeof entry[1] === "string" && !FOR_THE_RUNTIME.test(entry[0]),
    );
    if (without.status === "ok" || planned.length === 0) return without;
    const { loadStoredHandler } = await import("./stored-handler.ts");
    return this.#cores.spend(1, () => loadStoredHandler(pkg, this.#code, Object.fromEntries(planned)));
  }

  #load(pkg: Package): Promise<HandlerTest> {
    const load = async (): Promise<HandlerTest> =>
      (await import("./stored-handler.ts")).loadStoredHandler(pkg, this.#code);
    return remember(this.#started, pkg.name, () => withContext(this.#context, () => this.#cores.spend(1, load)));
  }
}
