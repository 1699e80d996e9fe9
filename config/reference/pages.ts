import * as z from "zod/mini";
import { configSchema } from "../../src/workspace/schema.ts";
import { codesPage } from "./codes.ts";
import { commandsPage } from "./commands.ts";
import { configPage } from "./config.ts";
import { jsonPage } from "./json.ts";

/** Each generated file, by its path in the repository. */
export const GENERATED: Record<string, () => string | Promise<string>> = {
  "docs/reference/commands.md": commandsPage,
  "docs/reference/config.md": configPage,
  "docs/reference/json.md": jsonPage,
  "docs/reference/codes.md": codesPage,
  "config/lambda-ship.schema.json": () => {
    const schema = z.toJSONSchema(configSchema, { io: "input", target: "draft-7" });
    return `${JSON.stringify({ title: "lambda-ship", ...schema }, null, 2)}\n`;
  },
};
