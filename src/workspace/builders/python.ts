import * as z from "zod/mini";
import { mapping, optional, text, textList } from "../schema-parts.ts";
import { prune, timeout } from "./common.ts";

export const pythonOptions = mapping({
  use: z.literal("python"),
  requirements: optional(
    "A requirements file, a lockfile, or a pyproject.toml or Pipfile that has one. Default: the one in the source.",
    text,
  ),
  extras: optional("Optional dependencies of pyproject.toml to install.", textList),
  groups: optional("Dependency groups, or Pipfile categories, to install besides the main dependencies.", textList),
  installer: optional(
    "What installs the dependencies. Default: the one whose settings name an index, else uv if it is on PATH.",
    z.enum(["uv", "pip"]),
  ),
  compile: optional(
    "Ship bytecode, for a quicker cold start. Needs the runtime's version of Python. Default: false.",
    z.boolean(),
  ),
  prune,
  timeout,
});

export type PythonOptions = z.infer<typeof pythonOptions>;
