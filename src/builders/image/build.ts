import { randomBytes } from "node:crypto";
import { type ImageLookup, lookUpImage } from "../../aws/ecr/access.ts";
import { Repository } from "../../aws/ecr/registry.ts";
import type { ImageUri } from "../../aws/ecr/uri.ts";
import { type ImageArtifact, imageArtifact } from "../../store/artifact.ts";
import { ImageRecords } from "../../store/records/images.ts";
import { warnIfReadOnly } from "../../store/records/record.ts";
import type { Store } from "../../store/store.ts";
import { ShipError } from "../../system/errors.ts";
import { sha256 } from "../../system/hash.ts";
import type { Host } from "../../system/progress.ts";
import { compareText, quote } from "../../system/text.ts";
import type { ImagePackage, ImageRecipe } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import type { ImageSources } from "./context.ts";
import { digestForCpu, platformOf } from "./cpu.ts";
import { accessOf, locateRepository, repositoryNameOf } from "./repository.ts";
import { claimImage, tagOf } from "./tags.ts";

/** One state of an image's inputs, and the repository that it belongs in. */
interface ImageBuild {
  pkg: ImagePackage;
  sources: ImageSources;
  args: Record<string, string>;
  fingerprint: string;
  repository: ImageUri;
  site: ImageSite;
}

/** Where an image is built and recorded. */
interface ImageSite {
  context: BuildContext;
  store: Store;
  host: Host;
}

export interface UnbuiltImage {
  fingerprint: string;
  repository: string;
  publish(): Promise<ImageArtifact>;
}

/** The image that the team has built of these inputs, or else how to build it. Runs no tool, and pushes nothing. */
export async function resolveRecipe(
  pkg: ImagePackage,
  sources: ImageSources,
  site: ImageSite,
): Promise<ImageArtifact | UnbuiltImage> {
  const { context } = site;
  const recipe = pkg.recipe as ImageRecipe;
  const args = recipe.args();
  const sortedArgs = Object.entries(args).sort(([a], [b]) => compareText(a, b));
  const fingerprint = sha256(
    JSON.stringify(["image 1", pkg.name, sources.digest, sortedArgs, recipe.stage, pkg.target.architecture]),
  );

  context.status("asking ECR");
  const repository = await locateRepository(pkg.image(), context.workspace);
  const build = repository && { pkg, sources, args, fingerprint, repository, site };
  const { artifact, recordTag, hasRepository } = build ? await findBuilt(build) : NO_REPOSITORY;
  // Only a push could tell what --refresh would give.
  if (build && artifact && (!context.refresh || context.cache.isReadOnly)) {
    // `promote` learns the image's fingerprint from the record.
    if (recordTag === undefined && site.store.mayWrite) await record(build, artifact, undefined);
    return artifact;
  }
  return {
    fingerprint,
    repository: repository ? urlOf(repository) : pkg.image(),
    publish: async () => {
      if (build && hasRepository) return publishImage(build, recordTag);
      const { repositoryMissing } = await import("./missing-repository.ts");
      throw await repositoryMissing(repositoryNameOf(pkg.image()), context.workspace);
    },
  };
}

interface Built {
  artifact: ImageArtifact | undefined;
  /** Of the store's record, for replacing it. */
  recordTag: string | undefined;
  hasRepository: boolean;
}

const NO_REPOSITORY: Built = { artifact: undefined, recordTag: undefined, hasRepository: false };

/** The store's record decides. Without one, as in a new checkout with a local store, the fingerprint's tag does. */
async function findBuilt(build: ImageBuild): Promise<Built> {
  const found = await recordsOf(build).read(build.fingerprint);
  const byTag = (isDev: boolean): Promise<ImageLookup> => lookUp(build, { tag: tagOf(build.fingerprint, isDev) });
  let lookup = await (found?.value ? lookUp(build, { digest: `sha256:${found.value.digest}` }) : byTag(false));
  if (!lookup.found && !found?.value && build.site.store.isDev) lookup = await byTag(true);
  return {
    artifact: lookup.found ? imageArtifact(`${urlOf(build.repository)}@${lookup.image.digest}`) : undefined,
    recordTag: found?.tag,
    hasRepository: lookup.found || lookup.hasRepository,
  };
}

async function publishImage(build: ImageBuild, recordTag: string | undefined): Promise<ImageArtifact> {
  const {
    pkg,
    sources,
    args,
    site: { context },
    repository: uri,
  } = build;
  const { workspace, refresh } = context;
  const { buildAndPush, findContainerTool } = await import("./tools.ts");
  const tool = await findContainerTool();
  const repository = await Repository.open(uri, accessOf(workspace));

  // A tag of its own never meets an immutable one, and never takes the last tag from an image that is running.
  const tag = `${tagOf(build.fingerprint)}-${randomBytes(4).toString("hex")}`;
  context.status(`building with ${tool}`);
  await buildAndPush(tool, {
    sources,
    platform: platformOf(pkg.target.architecture),
    args,
    secrets: pkg.recipe?.secrets ?? {},
    stage: pkg.recipe?.stage,
    refresh,
    login: repository.login,
    destination: `${uri.name}:${tag}`,
  });
  const pushed = await lookUp(build, { tag });
  if (!pushed.found) throw notPushed(tool, `${urlOf(uri)}:${tag}`);
  const digest = await digestForCpu(pkg.target.architecture, pushed.image, uri, context);
  const artifact = imageArtifact(`${urlOf(uri)}@${digest}`);

  if ((await record(build, artifact, recordTag)) === false) return (await findBuilt(build)).artifact ?? artifact;
  // The two differ if the tool pushed an index, which a later build must not pin.
  if (digest === pushed.image.digest)
    await repository.addTag(pushed.image, tagOf(build.fingerprint, workspace.allowsDev));
  return artifact;
}

/** False if another runner was first. */
async function record(
  build: ImageBuild,
  image: ImageArtifact,
  replacing: string | undefined,
): Promise<boolean | undefined> {
  const { host, context } = build.site;
  const name = quote(build.pkg.name);
  await warnIfReadOnly(host, `tag the image of ${name} as one that this store uses`, () =>
    claimImage(context.workspace, image),
  );
  return warnIfReadOnly(host, `record the inputs of ${name}`, () =>
    recordsOf(build).write(build.fingerprint, image.digest, replacing),
  );
}

function lookUp({ repository, site }: ImageBuild, id: { tag: string } | { digest: string }): Promise<ImageLookup> {
  return lookUpImage({ ...repository, ...id }, accessOf(site.context.workspace, repository.region));
}

function recordsOf({ site, pkg, repository }: ImageBuild): ImageRecords {
  return new ImageRecords(site.store, pkg.name, repository);
}

function urlOf({ host, name }: ImageUri): string {
  return `${host}/${name}`;
}

function notPushed(tool: string, image: string): ShipError {
  return new ShipError({
    code: "image-push-failed",
    message: `${tool} succeeded, but ECR has no image ${quote(image)}`,
    fix: `check that ${tool} is not set to push to a mirror, and build again`,
  });
}
