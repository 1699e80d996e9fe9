import { isDeepStrictEqual } from "node:util";
import { type PackageFile, sourceChanged } from "../../archive/package-file.ts";
import type { Versions } from "../../store/records/pins.ts";
import { codeOf } from "../../system/errors.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext, Pinned, PreparedBuild } from "../builder.ts";
import { watchForCopies } from "../ignored/copies.ts";
import { mainSourceOf } from "../inputs/main-source.ts";
import { digestOf, pruned } from "../inputs/package-files.ts";
import { moveUnder } from "../layer.ts";
import { type Installed, WHOLE } from "../tools/cached-folder.ts";
import { CacheEntry, installOnce } from "../tools/dependency-cache.ts";
import { consoleScriptsFor } from "./console-scripts.ts";
import type { Dependencies, PythonOptions, Request } from "./dependencies.ts";
import { type Distribution, distributionsIn } from "./distributions.ts";
import { findDependencies } from "./find.ts";
import { InstallerInputs } from "./inputs.ts";
import { warnOfDependenciesAbove } from "./outside.ts";
import { overlay } from "./overlay.ts";
import { scanOwnFiles } from "./own-files.ts";
import { obeys, pinningOf, withRefreshOffered } from "./pins.ts";
import { platformOf } from "./platform.ts";
import { readPipSettings } from "./settings/pip.ts";
import { addSettingsTo, noSettings } from "./settings/settings.ts";
import { readUvSettings } from "./settings/uv.ts";

const RECIPE = "python 3";

export async function preparePython(
  pkg: SourcePackage,
  context: BuildContext,
  options: PythonOptions,
): Promise<PreparedBuild> {
  const source = mainSourceOf(pkg);
  const readRequest = async (): Promise<Request | undefined> => {
    const dependencies = await findDependencies(source, { options, target: pkg.target, context });
    return dependencies && requestFor(dependencies, options, context);
  };
  const request = await readRequest();
  const own = scanOwnFiles(pkg, source, request, context);
  if (request === undefined) await warnOfDependenciesAbove(source.folder, own, context);
  const compiled = async (files: PackageFile[]): Promise<PackageFile[]> =>
    options.compile
      ? (await import("./bytecode.ts")).withBytecode(files, new Set(own), { pkg, options, context })
      : files;
  // A layer's bytecode is checked against its source, which a later layer may replace.
  const compile = options.compile ? (pkg.target.layer ? "checked" : true) : undefined;
  if (request === undefined || request.dependencies.isEmpty) {
    // With a record, only the first machine needs the interpreter.
    const values = options.compile ? { recipe: RECIPE, compile, files: await digestOf(own, context) } : undefined;
    return { inputs: { values }, run: () => compiled(own) };
  }

  const { dependencies, inputs } = request;
  const platform = platformOf(pkg.target);
  const identity = await inputs.identity();
  const wanted = { recipe: RECIPE, platform, installer: options.installer, origin: dependencies.origin, identity };
  // No cache can be trusted with inputs that are not known.
  const installing = inputs.gaps.length === 0 ? context : { ...context, refresh: true };
  const installAsPlanned = async (versions?: Versions): Promise<string> => {
    context.status("installing dependencies");
    const { install } = await import("./install/install.ts");
    const installed = await install({ ...request, platform, options, context: installing }, versions);
    // The installer read local wheels and its settings for itself, later than their digests were taken.
    context.scanner.forget();
    const now = await (await readRequest())?.inputs.identity();
    if (!isDeepStrictEqual(now, identity)) throw sourceChanged(dependencies.files[0] as string);
    return installed;
  };
  const installPinned = async ({ versions, isGuess }: Pinned): Promise<Installed> => {
    // The install that decided the pin is in the cache under no pin.
    const first = await new CacheEntry(wanted, WHOLE, installing).find();
    if (first && obeys(distributionsIn(first.folder), versions)) return first;
    return installOnce({ ...wanted, versions }, installing, () => installAsPlanned(versions)).catch((error) => {
      if (!isGuess || codeOf(error) !== "install-failed") throw withRefreshOffered(error);
      context.tell("the deployed versions do not fit its requirements, so they are resolved anew");
      return installOnce(wanted, installing, installAsPlanned);
    });
  };
  let distributions: Distribution[] = [];
  const run = async (pinned?: Pinned): Promise<PackageFile[]> => {
    const withoutCopies = watchForCopies([...inputs.projects], pkg, context);
    const { folder, files: all } = await (pinned
      ? installPinned(pinned)
      : installOnce(wanted, installing, installAsPlanned));
    const files = withoutCopies(all);
    distributions = distributionsIn(folder);
    dependencies.check?.(distributions);
    const installed = pruned([...files, ...consoleScriptsFor(pkg.target, own, files)], options.prune);
    return compiled(await overlay(own, moveUnder(pkg.target.layer ? "python/" : "", installed), context));
  };
  // A package that stops allowing one of these has to be checked again.
  const allowed = (["lockfile-stale", "dependency-replaced"] as const).filter(context.allows);
  const values = { ...wanted, allowed, compile, prune: options.prune, files: await digestOf(own, context) };
  return {
    inputs: { values, gaps: inputs.gaps },
    run,
    pinning: await pinningOf(request, platform, () => distributions),
  };
}

/** Both installers' settings count, since a fingerprint must not depend on which of them is on PATH. */
function requestFor(dependencies: Dependencies, options: PythonOptions, context: BuildContext): Request {
  const { origin, folder, isEmpty } = dependencies;
  const readsUv = !isEmpty && (origin === "uv.lock" || options.installer !== "pip");
  const readsPip = !isEmpty && origin !== "uv.lock";
  const settings = {
    uv: readsUv ? readUvSettings(folder) : noSettings(),
    pip: readsPip ? readPipSettings(folder) : noSettings(),
  };
  const inputs = new InstallerInputs(context);
  dependencies.addTo(inputs);
  for (const each of [settings.uv, settings.pip]) addSettingsTo(inputs, each, folder);
  return { dependencies, settings, inputs };
}
