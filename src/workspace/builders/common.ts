import * as z from "zod/mini";
import { optional, textList } from "../schema-parts.ts";

export const timeout = optional(
  "Seconds that a program of the build may run. Default: 900.",
  z.number().check(z.positive()),
);
export const prune = optional("Files to remove from the installed dependencies, in gitignore syntax.", textList);
