import * as z from "zod/mini";
import { mapping, optional, text, textList } from "../../workspace/schema-parts.ts";
import type { PrepareBuild } from "../builder.ts";
import { prune, timeout } from "../common-options.ts";

const options = mapping({
  use: z.literal("python"),
  requirements: optional(
    "A requirements file, a lockfile, or a pyproject.toml or Pipfile that has one. Default: the one in the source.",
    text,
  ),
  extras: optional("Optional dependencies of pyproject.toml to install.", textList),
  groups: optional("Dependency groups, or Pipfile categories, to install besides the main dependencies.", textList),
  installer: optional(
    "Default: the one whose settings name an index, else uv if it is on PATH.",
    z.enum(["uv", "pip"]),
  ),
  compile: optional("Ship bytecode, for a quicker cold start. Needs the runtime's version of Python.", z.boolean()),
  prune,
  timeout,
});

export type PythonOptions = z.infer<typeof options>;

export const python = {
  options,
  load: async (): Promise<PrepareBuild<PythonOptions>> => (await import("./build.ts")).preparePython,
};
