import * as z from "zod/mini";
import { mapping, optional, text, textList } from "../schema-parts.ts";
import { prune, timeout } from "./common.ts";

export const python = mapping({
  use: z.literal("python"),
  requirements: optional(
    "A requirements file, or a pyproject.toml that has a uv.lock. Default: the one in the source.",
    text,
  ),
  extras: optional("Optional dependencies of pyproject.toml to install.", textList),
  installer: optional("Default: uv if it is on PATH, else pip.", z.enum(["uv", "pip"])),
  prune,
  timeout,
});
