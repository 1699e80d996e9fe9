import * as z from "zod/mini";
import type { Artifacts } from "../../store/artifact.ts";
import { entrySchema, fromEntries, type TfvarsEntry } from "./entry.ts";

const variableSchema = z.record(z.string(), z.partial(entrySchema));

const UNSET = {
  s3_bucket: null,
  s3_key: null,
  s3_object_version: null,
  source_code_hash: null,
  filename: null,
  image_uri: null,
};

/** Our entries in a value of `var.lambda_artifacts`. Undefined if it is not a map of entries. */
export function givenArtifacts(value: unknown, rootModule: string): Artifacts | undefined {
  const entries = variableSchema.safeParse(value, { jitless: true }).data;
  if (entries === undefined) return undefined;
  const whole = Object.entries(entries).map(([key, entry]): [string, TfvarsEntry] => [key, { ...UNSET, ...entry }]);
  const artifacts = [...fromEntries(whole, rootModule)];
  return new Map(artifacts.flatMap(([name, artifact]) => (artifact ? [[name, artifact] as const] : [])));
}
