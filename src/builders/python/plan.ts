import { isDeepStrictEqual } from "node:util";
import { type PackageFile, sourceChanged } from "../../archive/package-file.ts";
import { isWithin, relativePath } from "../../system/files.ts";
import { listSome, quote } from "../../system/text.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext, BuildPlan } from "../builder.ts";
import { scanSources } from "../files.ts";
import { moveUnder, placeInLayer } from "../layer.ts";
import { installOnce } from "../shared/dependency-cache.ts";
import { LOCAL_STATE } from "../shared/input-files.ts";
import { mainSourceOf } from "../shared/main-source.ts";
import { digestOf, pruned } from "../shared/package-files.ts";
import { withoutTokens } from "../shared/tokens.ts";
import { type PythonOptions, virtualEnvironmentsIn } from "./dependencies.ts";
import { findDependencies } from "./find.ts";
import { platformOf } from "./platform.ts";

const RECIPE = "python 1";

/** The installers' files: they may hold tokens, and an edit to one need not change the function. */
const SETTINGS = ["/requirements*.txt", "/pyproject.toml", "/uv.lock", "/uv.toml", "/pip.conf", "/.python-version"];

export async function planPython(
  pkg: SourcePackage,
  context: BuildContext,
  options: PythonOptions,
): Promise<BuildPlan> {
  const { folder, file } = mainSourceOf(pkg);
  const dependencies = await findDependencies(folder, options, context);
  const requirementFiles = dependencies?.files ?? [];
  const exclude = [
    ...LOCAL_STATE,
    ...SETTINGS,
    ...virtualEnvironmentsIn(folder),
    ...requirementFiles
      .filter((location) => isWithin(folder, location))
      .map((location) => `/${relativePath(folder, location)}`),
    ...pkg.exclude,
  ];
  // A layer's source may be the requirements file alone, which no exclude pattern applies to.
  const sources = pkg.sources.filter((source) => !("from" in source && file && requirementFiles.includes(source.from)));
  const own = placeInLayer(scanSources({ ...pkg, sources, exclude }, context).map(withoutTokens), pkg.target, "python");
  if (dependencies === undefined) return { run: async () => own };

  const platform = platformOf(pkg.target);
  if (Number(platform.version.slice("3.".length)) < (dependencies.oldestMinor ?? 0)) {
    context.warn(
      "lockfile-stale",
      `uv.lock is for Python 3.${dependencies.oldestMinor} and later, so it may lack what ${pkg.target.runtime} needs; lower requires-python`,
    );
  }
  const wanted = { recipe: RECIPE, platform, installer: options.installer, dependencies: dependencies.identity };
  const installAsPlanned = async (): Promise<string> => {
    context.status("installing dependencies");
    const installed = await (await import("./install.ts")).install({ dependencies, platform, options, context });
    // The installer read local wheels and projects for itself, later than their digests were taken.
    context.scanner.forget();
    const now = await findDependencies(folder, options, context);
    if (!isDeepStrictEqual(now?.identity, dependencies.identity)) throw sourceChanged(requirementFiles[0] as string);
    return installed;
  };
  const run = async (): Promise<PackageFile[]> => {
    const { files } = await installOnce(wanted, context, installAsPlanned);
    return overlay(own, moveUnder(pkg.target.layer ? "python/" : "", pruned(files, options.prune)), context);
  };
  const inputs = { ...wanted, lock: dependencies.lock, prune: options.prune, files: await digestOf(own, context) };
  return { inputs, run };
}

/** Careless wheels put a README.md or tests/ at the top, where the function has its own. */
function overlay(own: readonly PackageFile[], installed: readonly PackageFile[], context: BuildContext): PackageFile[] {
  const taken = new Set(own.map(({ path }) => path));
  const hidden = installed.filter(({ path }) => taken.has(path));
  if (hidden.length > 0) {
    context.warn(
      "dependency-replaced",
      `its own files replace those of a dependency: ${listSome(hidden.map(({ path }) => quote(path)))}`,
    );
  }
  return [...own, ...installed.filter(({ path }) => !taken.has(path))];
}
