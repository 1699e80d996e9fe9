import * as z from "zod/mini";
import { mapping, optional, text, textList } from "../schema-parts.ts";
import { timeout } from "./common.ts";

export const goOptions = mapping({
  use: z.literal("go"),
  entry: optional("The folder of the main package. Default: the source.", text),
  tags: optional("Build tags, besides lambda.norpc.", textList),
  ldflags: optional("More linker flags, such as -X main.stage=prod.", text),
  output: optional("The binary's path in the zip. Default: bootstrap.", text),
  timeout,
});

export type GoOptions = z.infer<typeof goOptions>;
