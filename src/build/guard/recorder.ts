import type { BuildContext } from "../../builders/builder.ts";
import type { Traced } from "../../builders/trace.ts";
import type { Artifacts } from "../../store/artifact.ts";
import { currentEnv } from "../../system/context.ts";
import { unlessUnset } from "../../workspace/variables.ts";
import type { Package, Workspace, ZipPackage } from "../../workspace/workspace.ts";
import type { InputWatcher } from "../pipeline/pipeline.ts";
import { type InputSettings, type Inputs, inputSettingsOf, inputsHold, readInputs, withDisk } from "./inputs.ts";
import { definitionOf, identityOf, readRecord, writeRecord } from "./record.ts";

/** Notes the inputs of each package as a build reaches it, so that an edit during the build counts as a later one. */
export class InputRecorder implements InputWatcher {
  readonly #workspace: Workspace;
  readonly #settings: InputSettings;
  readonly #seen = new Map<Package, Inputs & { isTraced: boolean }>();

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
    this.#settings = inputSettingsOf(workspace);
  }

  async willBuild(pkg: Package, context: BuildContext): Promise<void> {
    // If the fault concerns the build, the build meets it too.
    const inputs = await readInputs(pkg, context, this.#settings).catch(() => undefined);
    if (inputs) this.#seen.set(pkg, { fingerprint: inputs.fingerprint, isTraced: inputs.trace !== undefined });
    else this.#seen.delete(pkg);
  }

  hasTraced(pkg: ZipPackage, traced: Traced | undefined): void {
    const inputs = this.#seen.get(pkg);
    if (inputs) inputs.traced = traced;
  }

  /** Records the artifacts that were built. The packages that `--only` left out keep their entries. */
  async save(workspace: Workspace, built: Artifacts): Promise<void> {
    const { root, stack, terraform } = workspace;
    for (const [pkg, { isTraced, traced }] of this.#seen) if (isTraced && !traced) this.#seen.delete(pkg);
    await this.#forgetWhatCommandsChanged();
    const earlier = readRecord(workspace)?.packages ?? {};
    const packages = workspace.packages.flatMap((pkg) => {
      const artifact = built.get(pkg.name);
      if (!artifact) return Object.hasOwn(earlier, pkg.name) ? [[pkg.name, earlier[pkg.name]]] : [];
      const seen = this.#seen.get(pkg);
      const inputs = seen && { fingerprint: seen.fingerprint, traced: seen.traced };
      const definition = definitionOf(pkg, workspace);
      return [[pkg.name, { artifact: identityOf(artifact, terraform.dir()), definition, inputs }]];
    });
    writeRecord(workspace, {
      ...this.#settings,
      root,
      config: workspace.configFile ?? workspace.config,
      stack,
      rootModule: terraform.dir(),
      output: workspace.tfvarsPath(),
      terraformWorkspace: unlessUnset(() => terraform.workspace()) ?? currentEnv().TF_WORKSPACE,
      packages: Object.fromEntries(packages),
    });
  }

  /** A command may write among a package's inputs in every run. No build would then ever satisfy the guard. */
  async #forgetWhatCommandsChanged(): Promise<void> {
    const { packages } = this.#workspace.withStack(null);
    if (!packages.some((pkg) => pkg.kind === "source" && pkg.build.use === "command")) return;
    await withDisk(this.#workspace, this.#settings, async (contextFor) => {
      for (const [pkg, inputs] of this.#seen) {
        if (!(await inputsHold(pkg, inputs, contextFor(pkg), this.#settings).catch(() => false)))
          this.#seen.delete(pkg);
      }
    });
  }
}
