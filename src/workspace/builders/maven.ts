import * as z from "zod/mini";
import { mapping, optional, text, textList } from "../schema-parts.ts";
import { timeout } from "./common.ts";

export const mavenOptions = mapping({
  use: z.literal("maven"),
  args: optional("More arguments for Maven, such as -Plambda.", textList),
  output: optional("The jar or zip to ship, where the project makes several.", text),
  inputs: optional("What a plugin reads outside the modules, where no POM names it.", textList),
  timeout,
});
