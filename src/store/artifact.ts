interface ZipArtifactBase {
  /** Of the manifest. */
  digest: string;
  /** Base64 SHA-256 of the stored zip. */
  hash: string;
}

export interface S3Artifact extends ZipArtifactBase {
  kind: "s3";
  bucket: string;
  key: string;
  version: string;
}

export interface LocalArtifact extends ZipArtifactBase {
  kind: "local";
  path: string;
}

export interface ImageArtifact {
  kind: "image";
  /** `repository@sha256:<digest>` */
  uri: string;
  digest: string;
}

export type ZipArtifact = S3Artifact | LocalArtifact;
export type Artifact = ZipArtifact | ImageArtifact;

/** An artifact that the store has just confirmed. */
export type StoredArtifact = ZipArtifact & { size: number };

/** By package name. */
export type Artifacts = ReadonlyMap<string, Artifact>;

export function imageArtifact(uri: string): ImageArtifact {
  return { kind: "image", uri, digest: uri.slice(uri.lastIndexOf(":") + 1) };
}

/** Where a zip sits below a store's root. */
export function zipPath(name: string, digest: string): string {
  return `${name}/${digest}.zip`;
}

/** The inverse of `zipPath`; undefined for a path that is not in our layout. */
export function parseZipPath(path: string): { name: string; digest: string } | undefined {
  const [, name, digest] = /^([A-Za-z0-9][\w-]*)\/([0-9a-f]{64})\.zip$/.exec(path) ?? [];
  return name === undefined || digest === undefined ? undefined : { name, digest };
}

/** Whether Terraform would see the two as one. */
export function isSameArtifact(a: Artifact, b: Artifact): boolean {
  return identity(a) === identity(b);
}

function identity(artifact: Artifact): string {
  if (artifact.kind === "image") return artifact.uri;
  const place = artifact.kind === "s3" ? [artifact.bucket, artifact.key, artifact.version] : [artifact.path];
  return JSON.stringify([...place, artifact.hash]);
}
