import * as z from "zod/mini";
import { doc, mapping, optional, text, textList } from "../schema-parts.ts";
import { timeout } from "./common.ts";

export const commandOptions = mapping({
  use: z.literal("command"),
  run: doc("The command, run by the platform's shell in the source folder.", text),
  output: doc("The folder, file, zip or jar that it makes.", text),
  inputs: optional(
    "What it reads besides the files of its source; a !pattern takes files out. Without this list it runs on every build.",
    textList,
  ),
  env: optional(
    "The variables that change its output: a list of names to inherit, or a mapping of values to set.",
    z.union([textList, z.record(text, z.string())]),
  ),
  passEnv: optional(
    "Variables that it may see and that do not change its output, such as tokens; * is a wildcard.",
    textList,
  ),
  timeout,
});

export type CommandOptions = z.infer<typeof commandOptions>;
