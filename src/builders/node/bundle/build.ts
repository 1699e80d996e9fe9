import { dirname, posix, resolve } from "node:path";
import type { PackageFile } from "../../../archive/package-file.ts";
import type { ReadList } from "../../../store/records/reads.ts";
import { relativePath } from "../../../system/files/paths.ts";
import type { SourcePackage } from "../../../workspace/workspace.ts";
import type { BuildContext, PreparedBuild } from "../../builder.ts";
import { scanSources } from "../../files/build.ts";
import { compiledSourceOf } from "../../inputs/main-source.ts";
import { digestOf } from "../../inputs/package-files.ts";
import { NodeCheckout } from "../checkout.ts";
import { mayUseIgnored } from "../ignored.ts";
import { installInputsOf, type NodeOptions } from "../install/inputs.ts";
import { layerModulesOf } from "../layers.ts";
import type { Bundle } from "./bundle.ts";
import { settingsOf } from "./settings.ts";

/** Only esbuild knows what a bundle reads, so most of its inputs are a trace. */
export async function prepareBundle(
  pkg: SourcePackage,
  context: BuildContext,
  options: NodeOptions,
): Promise<PreparedBuild> {
  const source = compiledSourceOf(pkg);
  const settings = settingsOf(source, pkg.target, options);
  const others = scanSources({ ...pkg, sources: source.others }, context);
  const checkout = NodeCheckout.of(context);
  const request = {
    source: source.folder,
    architecture: pkg.target.architecture,
    production: false,
    options,
    exclude: pkg.exclude,
  };
  const [root] = checkout.lockedFoldersAbove(source.folder);
  const lockfile = root === undefined ? undefined : await checkout.lockfileIn(root);
  const hasScripts = lockfile !== undefined && installInputsOf(lockfile, request, context).scripts.length > 0;
  const checksOutput = pkg.before === undefined && !hasScripts;

  const layers = await layerModulesOf(pkg, context);
  const home = { folder: dirname(resolve(source.folder, settings.entry)), inZip: posix.dirname(settings.outfile) };

  let earlierReads: ReadList | undefined;
  let made: Bundle | undefined;
  const run = async (): Promise<PackageFile[]> => {
    const { bundle } = await import("./bundle.ts");
    const taken = new Set(others.map(({ path }) => path));
    const job = { pkg, request, settings, home, layers, taken, lockfile, checksOutput, checkout, context };
    made = await bundle({ ...job, earlierReads: earlierReads ?? [] });
    return [...made.files, ...others];
  };
  return {
    inputs: {
      values: {
        source: relativePath(checkout.root, source.folder),
        settings,
        layers,
        hasScripts,
        checksOutput,
        others: await digestOf(others, context),
      },
    },
    trace: {
      check: async (reads) => {
        earlierReads ??= reads;
        // A record from before copies were told apart may be of two, although there is one now.
        if (notesCopies(earlierReads) && !notesCopies(reads)) return undefined;
        // The list may be from other sources. If the fault concerns these, the build meets it too.
        const digest = await checkout.digestOf(reads, request, context).catch(() => undefined);
        return digest !== undefined && !mayUseIgnored(checkout.locate(reads), pkg, context) ? digest : undefined;
      },
      result: () => (made as Bundle).traced,
    },
    contents: async () => made?.contents ?? [],
    run,
  };
}

function notesCopies(reads: ReadList): boolean {
  return reads.some(([kind]) => kind === "copies");
}
