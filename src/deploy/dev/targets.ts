import { isDeepStrictEqual } from "node:util";
import type { FunctionSettings, LiveLambda } from "../../aws/lambda/live-code.ts";
import type { Target } from "../../aws/lambda/runtimes.ts";
import { noteDirectUpdate } from "../../build/guard/direct-update.ts";
import { findConfigured, toUse } from "../../releases/running/configured.ts";
import { hashInLambda } from "../../releases/running/match.ts";
import { CONCURRENT_READS } from "../../releases/running/observe.ts";
import { ServingReader } from "../../releases/running/serving.ts";
import type { Artifact, Artifacts } from "../../store/artifact.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { codeOf, messageOf, ShipError } from "../../system/errors.ts";
import { type Host, step } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { TerraformBinary } from "../../terraform/binary.ts";
import { Declarations } from "../../terraform/configuration/declarations.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { findPackageUses, type PackageUse } from "../../terraform/package-use.ts";
import { LAYER, listOf, type Resource, textOf } from "../../terraform/resource.ts";
import { readState, type StateResource } from "../../terraform/state.ts";
import { requireRootModule } from "../../terraform/tfvars/file.ts";
import { listsFunctions, withoutListing } from "../../workspace/functions.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";
import { type Services, setCode } from "../change/code.ts";
import { describeTargets, hidesDrift } from "./notice.ts";
import type { DevFunction } from "./reports.ts";
import { requireOwnFunctions } from "./safety.ts";

type Outcome = Pick<DevFunction, "status" | "reason">;

interface Entry {
  use: PackageUse;
  arn: string;
  /** Undefined for a layer. */
  settings: FunctionSettings | undefined;
  /** The package's runtime, handler and CPU when `dev` started. */
  target: Target | undefined;
  /** The digest that the last report was about. */
  digest?: string | undefined;
  report: DevFunction;
}

/** The functions that the config lists, and the functions and layers in one stack's state, which is read once. */
export class Targets {
  readonly #workspace: Workspace;
  readonly #key: string;
  readonly #state: readonly StateResource[];
  readonly #declarations: Declarations;
  readonly #host: Host;
  readonly #byPackage = new Map<string, Entry[]>();

  private constructor(workspace: Workspace, state: readonly StateResource[], declarations: Declarations, host: Host) {
    this.#workspace = workspace;
    this.#key = keyOf(workspace);
    this.#state = state;
    this.#declarations = declarations;
    this.#host = host;
  }

  static async read(workspace: Workspace, host: Host): Promise<Targets> {
    requireRootModule(workspace);
    const read = (): Promise<StateResource[]> => readState(new TerraformBinary(workspace.terraform, host));
    const state = workspace.usesTerraform ? await step(host, "Read state", [], read) : [];
    return new Targets(workspace, state, await Declarations.load(state, workspace.terraform.dir()), host);
  }

  /** False once the config, or the selected Terraform workspace, points somewhere else. */
  isFor(workspace: Workspace): boolean {
    return keyOf(workspace) === this.#key;
  }

  reports(): DevFunction[] {
    return [...this.#byPackage.values()].flat().map(({ report }) => report);
  }

  settings(): FunctionSettings[] {
    return [...this.#byPackage.values()].flat().flatMap(({ settings }) => settings ?? []);
  }

  /** Finds the functions of the packages that are new to it, checks that they may be changed, and names them. */
  async admit(
    workspace: Workspace,
    names: readonly string[],
    from: Services & { artifacts: Artifacts },
  ): Promise<void> {
    const fresh = names.filter((name) => !this.#byPackage.has(name));
    if (fresh.length === 0) return;
    const lookup = { workspace, reader: new ServingReader(from.lambda, this.#host), host: this.#host };
    const configured = await findConfigured(
      fresh.filter((name) => listsFunctions(workspace, name)),
      lookup,
    );
    const uses = [
      ...findPackageUses(this.#state, withoutListing(workspace, from.artifacts)).filter(
        ({ name, resource }) => fresh.includes(name) && textOf(resource, "arn") !== undefined,
      ),
      ...configured.flatMap((one) => (one.latest ? toUse(one, from.artifacts.get(one.name) as Artifact) : [])),
    ];
    if (uses.length === 0 && this.#byPackage.size === 0) {
      throw new ShipError({
        code: "no-functions",
        message: `no function in ${workspace.usesTerraform ? "Terraform's state" : "Lambda"} uses ${listSome(fresh.map(quote))}`,
        fix: `run ${commandLine("up", workspace)} first, or correct --stack`,
      });
    }
    const arns = uses.map(({ resource }) => textOf(resource, "arn") as string);
    await requireOwnFunctions(workspace, from.store, arns);
    const entries = await mapConcurrently(uses, CONCURRENT_READS, (use) => toEntry(use, workspace, from.lambda));
    for (const name of fresh)
      this.#byPackage.set(
        name,
        entries.filter(({ use }) => use.name === name),
      );
    const text = describeTargets({
      workspace,
      names: fresh,
      uses,
      state: this.#state,
      declarations: this.#declarations,
    });
    this.#host.notify({ type: "text", text });
  }

  /** Gives the package's functions this code. Resolves to those about which there is something new to say. */
  async update(pkg: Package, artifact: Artifact, services: Services): Promise<DevFunction[]> {
    const behind = (this.#byPackage.get(pkg.name) ?? []).filter(
      (entry) => entry.digest !== artifact.digest || entry.report.reason !== obstacleTo(entry, pkg, artifact),
    );
    const updates = behind.map(async (entry) => {
      const reason = obstacleTo(entry, pkg, artifact);
      // After a failure, what the function runs is not known.
      entry.digest = undefined;
      // Before the update, which may take effect even if this process is killed.
      if (reason === null && entry.use.digest !== artifact.digest && hidesDrift(entry.use, this.#declarations))
        noteDirectUpdate(this.#workspace, [pkg.name]);
      const outcome: Outcome =
        reason === null ? await updateCode(entry, artifact, services) : { status: "needs-up", reason };
      entry.digest = artifact.digest;
      entry.report = { ...entry.report, ...outcome };
    });
    // The next round must not start while an update of this one is under way.
    await Promise.allSettled(updates);
    await Promise.all(updates);
    return behind.map(({ report }) => report).filter(({ status }) => status !== "unchanged");
  }
}

function keyOf(workspace: Workspace): string {
  return JSON.stringify([
    destinationOf(workspace),
    workspace.terraform.dir(),
    workspace.storeSettings(),
    workspace.packages.map(({ name }) => workspace.functionsOf(name)).filter(({ length }) => length > 0),
  ]);
}

async function toEntry(use: PackageUse, workspace: Workspace, lambda: LiveLambda): Promise<Entry> {
  const { resource, name } = use;
  const arn = textOf(resource, "arn") as string;
  const settings = resource.type === LAYER ? undefined : await lambda.readSettings(arn);
  if (resource.type !== LAYER && settings?.reportedArn !== arn) {
    throw new ShipError({
      code: "function-missing",
      message: `${arn} is in Terraform's state, but these credentials do not find it in Lambda`,
      fix: `use the credentials of its account, or run ${commandLine("up", workspace)}, which creates it again`,
    });
  }
  const report: DevFunction = { package: name, address: resource.address, arn, status: "unchanged", reason: null };
  return { use, arn, settings, report, target: workspace.packages.find((pkg) => pkg.name === name)?.target };
}

/** Why UpdateFunctionCode alone cannot make this code live. */
function obstacleTo({ use, target }: Entry, pkg: Package, artifact: Artifact): string | null {
  const isApplied = use.digest === artifact.digest;
  if (use.resource.type === LAYER) return isApplied ? null : "a layer's new version must be attached";
  if (use.isSigned) return isApplied ? null : "its code must be signed";
  if ((artifact.kind === "image") !== (use.artifact.kind === "image")) return "it changes between a zip and an image";
  const isFitting = isDeepStrictEqual(target, pkg.target) && fits(use.resource, pkg.target);
  return isFitting ? null : "its runtime, handler or architecture must change too";
}

/** x86_64 is also what a package has that says nothing, so only arm64 counts. */
function fits(resource: Resource, { runtime, architecture }: Target): boolean {
  const [ownRuntime, cpus] = [textOf(resource, "runtime"), listOf(resource, "architectures")];
  const isOtherRuntime = runtime !== undefined && ownRuntime !== undefined && runtime !== ownRuntime;
  return !isOtherRuntime && !(architecture === "arm64" && cpus.includes("x86_64"));
}

async function updateCode({ use, arn }: Entry, artifact: Artifact, services: Services): Promise<Outcome> {
  if (use.resource.type === LAYER || use.isSigned) return { status: "unchanged", reason: null };
  try {
    const change = { arn, artifact, use, expected: hashInLambda(artifact), publishes: false };
    const { hasChanged, failure } = await setCode(services, change);
    if (failure === undefined) return { status: hasChanged ? "updated" : "unchanged", reason: null };
    const message = `${arn} does not run the new code: ${failure}`;
    throw new ShipError({ code: "update-failed", message, fix: "correct that, and save again" });
  } catch (error) {
    if (codeOf(error) !== "access-denied" || !messageOf(error).includes("lambda:PublishVersion")) throw error;
    return {
      status: "needs-up",
      reason: "Managed Instances serve $LATEST.PUBLISHED, which needs lambda:PublishVersion",
    };
  }
}
