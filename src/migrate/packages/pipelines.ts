// A pipeline may update a function's code itself, so that what Terraform names is only the code that it was created with.

import { existsSync } from "node:fs";
import { displayPath } from "../../system/files/paths.ts";
import { readIfExists } from "../../system/files/read.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { listUnignored } from "../../system/git/status.ts";
import { isLayer } from "../read/kinds.ts";
import { pipelinesIn } from "../read/pipelines.ts";
import type { Use } from "../trace/use.ts";
import { projectFiles } from "./makers.ts";
import type { Reading } from "./on-disk.ts";
import { Obstacle } from "./recipe.ts";

const UPDATES_CODE = /update-function-code|\b(cargo lambda|lambroll) deploy\b|aws-lambda-deploy@|lambda-action@/;

/** Stops where the next apply could put old code over the pipeline's, and else says that both now deploy. */
export function besidePipeline(reading: Reading, { producer, consumer }: Use, workspace: string): Reading | Obstacle {
  const { recipe, notes } = reading;
  if (recipe.image || isLayer(consumer)) return reading;
  const top = findRepositoryRoot(workspace) ?? workspace;
  const pipeline = pipelinesIn(top).find(({ text }) => UPDATES_CODE.test(text))?.path;
  const { archive, sources } = recipe;
  const isFrozen = archive
    ? existsSync(archive) && listUnignored(archive)?.get(archive) === "tracked"
    : sources.every((source) => "content" in source);
  const deployer = isFrozen ? (pipeline ?? deployScript(top)) : undefined;
  if (deployer !== undefined) {
    const what = archive ? "this committed zip" : "the code that is written here";
    const reason = `${displayPath(deployer)} updates functions' code itself, and the next apply would put ${what} over that`;
    return new Obstacle(producer, undefined, reason, {}, { replaces: reading.replaces });
  }
  if (pipeline === undefined) return reading;
  const note = {
    path: pipeline,
    line: 1,
    address: "pipeline",
    reason: "it updates functions' code itself, and each apply now puts back the code that was built for it",
    fix: "have it run lambda-ship up instead",
  };
  return { ...reading, notes: [...notes, note] };
}

function deployScript(top: string): string | undefined {
  return projectFiles(top)
    .filter((path) => /\.(sh|ps1)$|(^|[/\\])(makefile|justfile|taskfile\.ya?ml|package\.json)$/i.test(path))
    .find((path) =>
      UPDATES_CODE.test(
        readIfExists(path)
          ?.toString()
          .replace(/^\s*(#|echo\b).*/gm, "") ?? "",
      ),
    );
}
