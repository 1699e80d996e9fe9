import { basename } from "node:path";
import * as z from "zod/mini";
import type { Artifact, Artifacts } from "../../store/artifact.ts";
import { newerFormat } from "../../store/records/record.ts";
import { ShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files/paths.ts";
import { compareText } from "../../system/text.ts";
import { NAME_PATTERN } from "../../workspace/schema.ts";
import { entrySchema, fromEntries, toEntries } from "./entry.ts";

export interface Tfvars {
  stack: string | null;
  artifacts: Artifacts;
  /** Packages whose artifact was chosen on purpose (pull, rollback, promote), whatever the sources would build. */
  pinned: readonly string[];
  /** The newest deployment on record when the pin was made. */
  pinnedAfter?: { terraformWorkspace: string; deployment: number } | undefined;
  /** Written by `preview --var-file`: it may name artifacts that are not in the store. */
  planningOnly?: boolean;
}

/** Holds the command that the guard in a plan runs. */
export const GUARD_VARIABLE = "lambda_ship_guard_program";

const FORMAT = 1;
const OUR_HEADER = /"\/\/":\s*\{\s*"generator":\s*"lambda-ship"/;
const OUR_NAME = /^lambda-ship\..+\.tfvars\.json$/;

const fileSchema = z.object({
  "//": z.object({
    generator: z.literal("lambda-ship"),
    format: z.literal(FORMAT),
    stack: z.nullable(z.string()),
    pinned: z.optional(z.array(z.string())),
    pinnedAfter: z.optional(z.object({ terraformWorkspace: z.string(), deployment: z.number() })),
    planningOnly: z.optional(z.boolean()),
  }),
  lambda_artifacts: z.record(z.string(), entrySchema),
});

export function formatTfvars(
  { stack, artifacts, pinned, pinnedAfter, planningOnly }: Tfvars,
  rootModule: string,
  { turnsGuardOff = false } = {},
): string {
  const entries = [...artifacts].sort(([a], [b]) => compareText(a, b));
  const file: z.infer<typeof fileSchema> = {
    "//": {
      generator: "lambda-ship",
      format: FORMAT,
      stack,
      ...(pinned.length > 0 && { pinned: pinned.toSorted(compareText), pinnedAfter }),
      ...(planningOnly && { planningOnly }),
    },
    lambda_artifacts: Object.fromEntries(entries.flatMap(([name, artifact]) => toEntries(name, artifact, rootModule))),
  };
  return `${JSON.stringify({ ...file, ...(turnsGuardOff && { [GUARD_VARIABLE]: [] }) }, null, 2)}\n`;
}

/** Undefined if the text is ours but damaged (a merge conflict, say). Someone else's is an error. */
export function parseTfvars(text: string, path: string, rootModule: string): Tfvars | undefined {
  let data: { "//"?: { generator?: unknown; format?: unknown } } | null;
  try {
    data = JSON.parse(text);
  } catch {
    if (text.trim() === "" || OUR_HEADER.test(text) || OUR_NAME.test(basename(path))) return undefined;
    throw notOurs(path);
  }
  const { generator, format } = data?.["//"] ?? {};
  if (generator === "lambda-ship" && typeof format === "number" && format > FORMAT)
    throw newerFormat(displayPath(path), format);
  if (Object.keys(data ?? {}).some((key) => !["//", "lambda_artifacts", GUARD_VARIABLE].includes(key)))
    throw notOurs(path);

  const file = fileSchema.safeParse(data, { jitless: true }).data;
  if (file === undefined) return undefined;
  const artifacts = new Map<string, Artifact>();
  for (const [name, artifact] of fromEntries(Object.entries(file.lambda_artifacts), rootModule)) {
    if (artifact === undefined || !NAME_PATTERN.test(name)) return undefined;
    artifacts.set(name, artifact);
  }
  const { stack, pinned = [], pinnedAfter, planningOnly = false } = file["//"];
  return { stack, artifacts, pinned, pinnedAfter, planningOnly };
}

export function notOurs(path: string): ShipError {
  return new ShipError({
    code: "output-foreign",
    message: `${displayPath(path)} holds content that lambda-ship did not write, which would be lost`,
    fix: "move that content to another file, or choose another output",
  });
}
