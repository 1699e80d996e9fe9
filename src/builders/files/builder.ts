import * as z from "zod/mini";
import { mapping } from "../../workspace/schema-parts.ts";
import type { PrepareBuild } from "../builder.ts";

const options = mapping({ use: z.literal("files") });

export const files = {
  options,
  load: async (): Promise<PrepareBuild<z.infer<typeof options>>> => (await import("./build.ts")).prepareFiles,
};
