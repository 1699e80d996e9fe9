import type { BuildOptions, OptionsOf } from "../workspace/builders/options.ts";
import type { Package, Workspace } from "../workspace/workspace.ts";
import type { Builder } from "./builder.ts";

/** Each builder, under the name that `build` gives it. Its options are in workspace/builders/. */
const BUILDERS: { [Use in BuildOptions["use"]]: Builder<OptionsOf<Use>> } = {
  command: {
    load: async () => (await import("./command/build.ts")).prepareCommand,
    ordering: async () => (await import("./command/build.ts")).ORDERING,
  },
  files: { load: async () => (await import("./files/build.ts")).prepareFiles },
  go: { load: async () => (await import("./go/build.ts")).prepareGo },
  maven: { load: async () => (await import("./maven/build.ts")).prepareMaven },
  // The bundles that are under way together share one pass of esbuild.
  node: { load: async () => (await import("./node/build.ts")).prepareNode, atOnce: 32 },
  python: { load: async () => (await import("./python/build.ts")).preparePython },
};

/** Undefined for an archive and an image. */
export function builderOf(pkg: Package): Builder<BuildOptions> | undefined {
  return pkg.kind === "source" ? (BUILDERS[pkg.build.use] as Builder<BuildOptions>) : undefined;
}

/** Undefined unless the builder of some package, in any stack, runs in the checkout. */
export function orderingIn(workspace: Workspace): Builder<BuildOptions>["ordering"] {
  return workspace
    .withStack(null)
    .packages.map((pkg) => builderOf(pkg)?.ordering)
    .find(Boolean);
}
