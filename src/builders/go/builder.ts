import * as z from "zod/mini";
import { mapping, optional, text, textList } from "../../workspace/schema-parts.ts";
import type { PrepareBuild } from "../builder.ts";
import { timeout } from "../common-options.ts";

const options = mapping({
  use: z.literal("go"),
  entry: optional("The folder of the main package. Default: the source.", text),
  tags: optional("Build tags, besides lambda.norpc.", textList),
  ldflags: optional("More linker flags, such as -X main.stage=prod.", text),
  output: optional("The binary's path in the zip. Default: bootstrap.", text),
  timeout,
});

export type GoOptions = z.infer<typeof options>;

export const go = {
  options,
  load: async (): Promise<PrepareBuild<GoOptions>> => (await import("./build.ts")).prepareGo,
};
