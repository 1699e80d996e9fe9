import { resolveRecipe } from "../../builders/image/build.ts";
import { readImageSources } from "../../builders/image/context.ts";
import { Dockerfile } from "../../builders/image/dockerfile.ts";
import { pinImage } from "../../builders/image/pin.ts";
import { refuseSecretArguments } from "../../builders/image/screen.ts";
import { imageArtifact } from "../../store/artifact.ts";
import type { ImagePackage } from "../../workspace/workspace.ts";
import type { Job } from "./job.ts";
import { planningOnlyImage } from "./pending.ts";
import { known, type Resolution } from "./resolution.ts";

export async function resolveImage(job: Job<ImagePackage>): Promise<Resolution> {
  const { pkg, context, pipeline } = job;
  const { recipe } = pkg;
  if (recipe === undefined) {
    if (!pkg.image().includes("@")) job.inputs = { ...job.inputs, gaps: ["its image's tag can move"] };
    return known(imageArtifact(await pinImage(pkg, context)));
  }
  const sources = await job.inputs.reads.during(() => readImageSources(recipe, context));
  refuseSecretArguments(recipe, new Dockerfile(sources.dockerfile), context);
  job.fingerprint = sources.digest;
  const image = await resolveRecipe(pkg, sources, { ...pipeline, context });
  if ("kind" in image) return known(image);
  const { fingerprint, repository, publish } = image;
  const placeholder = planningOnlyImage(repository, fingerprint);
  return {
    state: "pending",
    digest: fingerprint,
    artifact: undefined,
    needs: [],
    reason: "image to build",
    placeholder,
    publish,
  };
}
