import { ShipError } from "../../system/errors.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext, PreparedBuild } from "../builder.ts";
import { moveUnder } from "../layer.ts";
import { prepareBundle } from "./bundle/build.ts";
import { type NodeOptions, RECIPE } from "./install/inputs.ts";
import { prepareUnbundled } from "./unbundled.ts";

const FOR_BUNDLES = ["entry", "format", "external", "sourcemap", "minify", "define", "loader", "conditions"] as const;

export async function prepareNode(
  pkg: SourcePackage,
  context: BuildContext,
  options: NodeOptions,
): Promise<PreparedBuild> {
  const { layer } = pkg.target;
  const bundles = options.bundle ?? (!layer || options.entry !== undefined);
  const misplaced = bundles ? undefined : FOR_BUNDLES.find((key) => options[key] !== undefined);
  if (misplaced) {
    throw new ShipError({
      code: "build-options",
      message: `build.${misplaced} applies to a bundle, and this package is not bundled`,
      fix: `remove ${misplaced}, or set bundle: true`,
    });
  }
  const { inputs, trace, run, check, contents } = await (bundles ? prepareBundle : prepareUnbundled)(
    pkg,
    context,
    options,
  );
  return {
    inputs: {
      values: inputs.values && { recipe: RECIPE, options: { ...options, timeout: undefined }, inputs: inputs.values },
    },
    trace,
    check: layer ? undefined : check,
    contents: async () => {
      const packages = (await contents?.()) ?? [];
      return layer ? packages.map((each) => ({ ...each, paths: each.paths.map(inLayer) })) : packages;
    },
    run: async () => {
      const files = await run();
      return layer
        ? files.flatMap((file) => moveUnder(file.path.startsWith("nodejs/") ? "" : "nodejs/", [file]))
        : files;
    },
  };
}

function inLayer(path: string): string {
  return path.startsWith("nodejs/") ? path : `nodejs/${path}`;
}
