// A pipeline may update a function's code itself, so that what Terraform names is only the code that it was created with.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { displayPath } from "../../system/files/paths.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { listUnignored } from "../../system/git/status.ts";
import { matchFiles } from "../read/globs.ts";
import { isLayer } from "../read/kinds.ts";
import type { Use } from "../trace/use.ts";
import type { Reading } from "./on-disk.ts";
import { Obstacle } from "./recipe.ts";

const PIPELINES =
  "{.github/workflows/*.y*ml,.gitlab-ci.yml,.circleci/config.yml,bitbucket-pipelines.yml,azure-pipelines.yml,buildspec*.y*ml,Jenkinsfile}";
const UPDATES_CODE = /^[^#\n]*(update-function-code|aws-lambda-deploy@|lambda-action@)/m;

/** Stops where the next apply could put old code over the pipeline's, and else says that both now deploy. */
export function besidePipeline(reading: Reading, { producer, consumer }: Use, workspace: string): Reading | Obstacle {
  const { recipe, notes } = reading;
  if (recipe.image || isLayer(consumer)) return reading;
  const top = findRepositoryRoot(workspace) ?? workspace;
  const pipeline = matchFiles(top, PIPELINES)
    .map((path) => join(top, path))
    .find((path) => UPDATES_CODE.test(readFileSync(path, "utf8")));
  if (pipeline === undefined) return reading;
  const { archive, sources } = recipe;
  const isFrozen = archive
    ? existsSync(archive) && listUnignored(archive)?.get(archive) === "tracked"
    : sources.every((source) => "content" in source);
  const updates = `${displayPath(pipeline)} updates functions' code itself`;
  if (isFrozen) {
    const what = archive ? "this committed zip" : "the code that is written here";
    return new Obstacle(producer, undefined, `${updates}, and the next apply would put ${what} over that`);
  }
  const note = {
    path: pipeline,
    line: 1,
    address: "pipeline",
    reason: "it updates functions' code itself, and each apply now puts back the code that was built for it",
    fix: "have it run lambda-ship up instead",
  };
  return { ...reading, notes: [...notes, note] };
}
