import * as z from "zod/mini";
import { mapping, optional, text, textList } from "../../workspace/schema-parts.ts";
import { timeout } from "../common-options.ts";

export const go = mapping({
  use: z.literal("go"),
  entry: optional("The folder of the main package. Default: the source.", text),
  tags: optional("Build tags, besides lambda.norpc.", textList),
  ldflags: optional("More linker flags, such as -X main.stage=prod.", text),
  output: optional("The binary's path in the zip. Default: bootstrap.", text),
  timeout,
});
