import { resolve, sep } from "node:path";
import * as z from "zod/mini";
import { type Artifact, imageArtifact, withCopies, type ZipArtifact } from "../../store/artifact.ts";
import { relativePath } from "../../system/files/paths.ts";
import { isTerragruntUnit } from "../../system/files/terragrunt-unit.ts";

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
  /** The three `s3_` fields are null unless it is a zip in S3. */
  s3_bucket: string | null;
  s3_key: string | null;
  s3_object_version: string | null;
  /** The zip's SHA-256, in base64. */
  source_code_hash: string | null;
  /** The zip's path, with the local store. */
  filename: string | null;
  /** For an image. */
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

/** A package's entries, by key: its name, or `name@region` for each of a list of regions. */
export function toEntries(name: string, artifact: Artifact, rootModule: string): [string, TfvarsEntry][] {
  if (artifact.kind === "image" || !artifact.copies) return [[name, toEntry(artifact, rootModule)]];
  return Object.entries(artifact.copies).map(([region, copy]) => [`${name}@${region}`, toEntry(copy, rootModule)]);
}

/** The inverse of `toEntries`. A package's artifact is undefined if we cannot have written its entries. */
export function fromEntries(
  entries: Iterable<[string, TfvarsEntry]>,
  rootModule: string,
): Map<string, Artifact | undefined> {
  const byName = new Map<string, [region: string, Artifact | undefined][]>();
  for (const [key, entry] of entries) {
    const [name = "", region = ""] = key.split("@");
    byName.set(name, [...(byName.get(name) ?? []), [region, fromEntry(entry, rootModule)]]);
  }
  const combine = (copies: [string, Artifact | undefined][]): Artifact | undefined => {
    const [region, first] = copies[0] ?? [];
    if (copies.length === 1 && region === "") return first;
    const isCopy = ([at, copy]: [string, Artifact | undefined]): boolean =>
      at !== "" && copy !== undefined && copy.kind !== "image" && copy.digest === first?.digest;
    return copies.every(isCopy) ? withCopies(copies as [string, ZipArtifact][]) : undefined;
  };
  return new Map([...byName].map(([name, copies]) => [name, combine(copies)]));
}

/** Undefined for an entry that `toEntry` cannot have made. */
function fromEntry(entry: TfvarsEntry, rootModule: string): Artifact | undefined {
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
