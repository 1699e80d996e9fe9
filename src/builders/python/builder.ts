import * as z from "zod/mini";
import { mapping, optional, text, textList } from "../../workspace/schema-parts.ts";
import { prune, timeout } from "../common-options.ts";

export const python = mapping({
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
  prune,
  timeout,
});
