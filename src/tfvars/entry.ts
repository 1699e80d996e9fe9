import { resolve, sep } from "node:path";
import * as z from "zod/mini";
import { relativePath } from "../files/paths.ts";
import { isTerragruntUnit } from "../files/terragrunt-unit.ts";
import { type Artifact, imageArtifact } from "../store/artifact.ts";

const field = z.nullable(z.string());

export const entrySchema = z.object({
  s3_bucket: field,
  s3_key: field,
  s3_object_version: field,
  source_code_hash: field,
  filename: field,
  image_uri: field,
});

/** An artifact as Terraform sees it. All six fields are always there, so one resource block serves every store. */
export interface TfvarsEntry {
  s3_bucket: string | null;
  s3_key: string | null;
  s3_object_version: string | null;
  source_code_hash: string | null;
  filename: string | null;
  image_uri: string | null;
}

export function toEntry(artifact: Artifact, rootModule: string): TfvarsEntry {
  const s3 = artifact.kind === "s3" ? artifact : undefined;
  return {
    s3_bucket: s3?.bucket ?? null,
    s3_key: s3?.key ?? null,
    s3_object_version: s3?.version ?? null,
    source_code_hash: artifact.kind === "image" ? null : artifact.hash,
    filename: artifact.kind === "local" ? filenameOf(artifact.path, rootModule) : null,
    image_uri: artifact.kind === "image" ? artifact.uri : null,
  };
}

/** Undefined for an entry that `toEntry` cannot have made. */
export function fromEntry(entry: TfvarsEntry, rootModule: string): Artifact | undefined {
  const { s3_bucket: bucket, s3_key: key, s3_object_version: version, source_code_hash: hash, filename } = entry;
  if (entry.image_uri !== null)
    return /@sha256:[0-9a-f]{64}$/.test(entry.image_uri) ? imageArtifact(entry.image_uri) : undefined;
  const digest = /\/([0-9a-f]{64})\.zip$/.exec(key ?? filename ?? "")?.[1];
  if (digest === undefined || hash === null) return undefined;
  if (filename !== null) return { kind: "local", path: resolve(rootModule, filename), digest, hash };
  return bucket && key && version ? { kind: "s3", bucket, key, version, digest, hash } : undefined;
}

/** Terragrunt runs Terraform in a copy of the folder, from where a relative path leads elsewhere. */
function filenameOf(path: string, rootModule: string): string {
  return isTerragruntUnit(rootModule) ? path.replaceAll(sep, "/") : relativePath(rootModule, path);
}
