import type { BuildOptions, OptionsOf } from "../workspace/builders/options.ts";
import type { PrepareBuild } from "./builder.ts";

/** Each builder, under the name that `build` gives it. */
export const BUILDERS: { [Use in BuildOptions["use"]]: { load(): Promise<PrepareBuild<OptionsOf<Use>>> } } = {
  command: { load: async () => (await import("./command/build.ts")).prepareCommand },
  files: { load: async () => (await import("./files/build.ts")).prepareFiles },
  go: { load: async () => (await import("./go/build.ts")).prepareGo },
  node: { load: async () => (await import("./node/build.ts")).prepareNode },
  python: { load: async () => (await import("./python/build.ts")).preparePython },
};
