// A pipeline may update a function's code itself, so that what Terraform names is only the code that it was created with.

import { existsSync, readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { isFile, isFolder } from "../../system/files/lookup.ts";
import { displayPath, isWithin } from "../../system/files/paths.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { listUnignored } from "../../system/git/status.ts";
import { isLayer } from "../read/kinds.ts";
import { type Pipeline, pipelinesIn } from "../read/pipelines.ts";
import type { Use } from "../trace/use.ts";
import { isInstaller } from "./dependencies.ts";
import { projectFiles } from "./makers.ts";
import type { Reading } from "./on-disk.ts";
import { Obstacle, type Recipe } from "./recipe.ts";

const UPDATES_CODE = /update-function-code|\b(cargo lambda|lambroll) deploy\b|aws-lambda-deploy@|lambda-action@/;
const IS_SCRIPT = /\.(sh|ps1)$|(^|[/\\])(makefile|justfile|taskfile\.ya?ml|package\.json)$/i;
const STAGES_FILES = /(^|[;&|:])[ \t@-]*(cp|rsync|sed|Copy-Item)\s/m;
const INSTALLS_INTO = /\bpip[\d.]* install\b.*\s(-t|--target)\b/;

/** Stops where the next apply could put other code over the pipeline's, and else says that both now deploy. */
export function besidePipeline(reading: Reading, { producer, consumer }: Use, workspace: string): Reading | Obstacle {
  const { recipe, notes } = reading;
  if (recipe.image || isLayer(consumer)) return reading;
  const top = findRepositoryRoot(workspace) ?? workspace;
  const deployers = [...pipelinesIn(top), ...allScriptsIn(top)].filter(({ text }) => UPDATES_CODE.test(text));
  const [first] = deployers;
  if (first === undefined) return reading;
  const stop = ({ path }: Pipeline, what: string): Obstacle => {
    const reason = `${displayPath(path)} updates functions' code itself, and the next apply would put ${what} over that`;
    return new Obstacle(producer, undefined, reason, {}, { replaces: reading.replaces });
  };
  const { archive, sources, build } = recipe;
  if (archive && existsSync(archive) && listUnignored(archive)?.get(archive) === "tracked")
    return stop(first, "this committed zip");
  if (!archive && sources.every((source) => "content" in source)) return stop(first, "the code that is written here");
  // What another build makes, or a fresh clone lacks, may be just what the deployer packs.
  const isAsCommitted = reading.files !== undefined || (build !== undefined && isInstaller(build));
  const rival = isAsCommitted && deployers.find((deployer) => packsItsOwnWay(deployer, recipe));
  if (rival) return stop(rival, "a zip without the files that it adds or edits");
  const note = {
    path: first.path,
    line: 1,
    address: "pipeline",
    reason: "it updates functions' code itself, and each apply now puts back the code that was built for it",
    fix: "have it run lambda-ship up instead",
  };
  return { ...reading, notes: [...notes, note] };
}

/** Whether a deployer takes the same source, and puts more into its zip than the package would. */
function packsItsOwnWay({ path, text }: Pipeline, { sources, build }: Recipe): boolean {
  const beforeUpdate = text.split(UPDATES_CODE).slice(0, -1).join("\n");
  const names = new Set(text.split(/[^\w.-]+/));
  const takesSource = sources.some(
    (source) =>
      "from" in source &&
      (names.has(basename(source.from)) || isWithin(isFolder(source.from) ? source.from : dirname(source.from), path)),
  );
  return takesSource && (STAGES_FILES.test(beforeUpdate) || (!build && INSTALLS_INTO.test(beforeUpdate)));
}

function allScriptsIn(top: string): Pipeline[] {
  return projectFiles(top)
    .filter((path) => IS_SCRIPT.test(path) && isFile(path))
    .map((path) => ({ path, text: readFileSync(path, "utf8").replace(/^\s*(#|echo\b).*/gm, "") }));
}
