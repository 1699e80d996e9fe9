import { type Artifact, type Artifacts, copiesOf, parseZipPath } from "../store/artifact.ts";
import { holdsCode, type Resource, textOf } from "./resource.ts";
import { SIGNING_JOB, signingJobOf, sourceKeyOf } from "./signing.ts";

/** A function or layer that takes its code from a package. */
export interface PackageUse<Holder extends Resource = Resource> {
  resource: Holder;
  name: string;
  /** The package's artifact in tfvars. */
  artifact: Artifact;
  /** Of the artifact that the resource names, which may be an older one. */
  digest: string;
  /** Whether it takes a signed copy of the artifact. */
  isSigned: boolean;
  /** What made that copy, if it is in this state. */
  signingJob: Resource | undefined;
}

/** Goes by where the code is, since the community module passes on no hash, and else by the hash. */
export function findPackageUses<Holder extends Resource>(
  resources: readonly Holder[],
  artifacts: Artifacts,
): PackageUse<Holder>[] {
  const holders = resources.filter(holdsCode);
  const images = new Set(holders.map((resource) => textOf(resource, "image_uri")));
  const jobs = resources.filter(({ type }) => type === SIGNING_JOB);
  return holders.flatMap((resource) => {
    const [uri, key] = [textOf(resource, "image_uri"), textOf(resource, "s3_key")];
    const signingJob = signingJobOf(resource, jobs);
    const source = signingJob ? sourceKeyOf(signingJob) : key;
    const placed = uri ? byImage(uri, artifacts, images) : byPlace(source, textOf(resource, "filename"), artifacts);
    const use = placed ?? (uri ? undefined : byHash(resource, artifacts));
    const isSignedElsewhere = !placed && key !== undefined && textOf(resource, "code_signing_config_arn") !== undefined;
    return use ? { resource, ...use, isSigned: signingJob !== undefined || isSignedElsewhere, signingJob } : [];
  });
}

/** The package and digest of a file in a local store. */
export function parseLocalArtifact(filename: string): { name: string; digest: string } | undefined {
  return /(^|\/)\.lambda-ship\/store\//.test(filename) ? parseZipEnd(filename) : undefined;
}

type Match = Pick<PackageUse, "name" | "artifact" | "digest">;

function parseZipEnd(path: string): { name: string; digest: string } | undefined {
  return parseZipPath(path.split("/").slice(-2).join("/"));
}

function byPlace(key: string | undefined, filename: string | undefined, artifacts: Artifacts): Match | undefined {
  const zip = key ? parseZipEnd(key) : parseLocalArtifact(filename ?? "");
  const artifact = zip && artifacts.get(zip.name);
  if (zip === undefined || artifact === undefined) return undefined;
  // Another project may have a package of this name, under its own prefix. The bucket may be a replica.
  const isOurs =
    key === undefined ||
    copiesOf(artifact).some((copy) => copy.kind === "s3" && copy.key.replace(copy.digest, zip.digest) === key);
  return isOurs ? { ...zip, artifact } : undefined;
}

function byHash(resource: Resource, artifacts: Artifacts): Match | undefined {
  const hash = textOf(resource, "source_code_hash");
  for (const [name, artifact] of artifacts) {
    if (artifact.kind !== "image" && artifact.hash === hash) return { name, artifact, digest: artifact.digest };
  }
  return undefined;
}

function byImage(uri: string, artifacts: Artifacts, inUse: ReadonlySet<string | undefined>): Match | undefined {
  const [repository, digest] = uri.split("@sha256:");
  if (digest === undefined) return undefined;
  const images = [...artifacts].flatMap(([name, artifact]) =>
    artifact.kind === "image" ? { name, artifact, digest } : [],
  );
  const siblings = images.filter(({ artifact }) => artifact.uri.startsWith(`${repository}@`));
  return (
    siblings.find(({ artifact }) => artifact.digest === digest) ??
    // A replica in another registry.
    images.find(({ artifact }) => artifact.digest === digest) ??
    // An older image. Packages may share a repository; the likeliest is one that no function has yet.
    siblings.find(({ artifact }) => !inUse.has(artifact.uri)) ??
    siblings[0]
  );
}
