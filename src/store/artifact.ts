import { compareText } from "../system/text.ts";

interface ZipArtifactBase {
  /** Of the manifest. */
  digest: string;
  /** Base64 SHA-256 of the stored zip. */
  hash: string;
  /** For a package whose `region` is a list: its zip in each region. The fields above are those of the first. */
  copies?: Readonly<Record<string, ZipArtifact>> | undefined;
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
export type StoredArtifact = ZipArtifact & {
  size: number;
  /** When S3 got it, where a listing said so. */
  storedMs?: number | undefined;
  /** Whether S3 has just said that a lifecycle rule will delete it. */
  expires?: boolean | undefined;
};

/** By package name. */
export type Artifacts = ReadonlyMap<string, Artifact>;

export function imageArtifact(uri: string): ImageArtifact {
  return { kind: "image", uri, digest: uri.slice(uri.lastIndexOf(":") + 1) };
}

/** One artifact that stands for a zip in several regions. */
export function withCopies<Copy extends ZipArtifact>(byRegion: readonly (readonly [string, Copy])[]): Copy {
  const sorted = byRegion.toSorted(([a], [b]) => compareText(a, b));
  return { ...(sorted[0]?.[1] as Copy), copies: Object.fromEntries(sorted) };
}

export function copiesOf(artifact: Artifact): Artifact[] {
  return artifact.kind !== "image" && artifact.copies ? Object.values(artifact.copies) : [artifact];
}

/** The artifact as a function sees it that reads from `bucket`. */
export function copyIn(artifact: Artifact, bucket: string | undefined): Artifact {
  return copiesOf(artifact).find((copy) => copy.kind === "s3" && copy.bucket === bucket) ?? artifact;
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
  if (artifact.copies) return JSON.stringify(Object.entries(artifact.copies).map(([at, copy]) => [at, identity(copy)]));
  const place = artifact.kind === "s3" ? [artifact.bucket, artifact.key, artifact.version] : [artifact.path];
  return JSON.stringify([...place, artifact.hash]);
}
