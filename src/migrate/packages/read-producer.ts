import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { literalPattern } from "../../archive/patterns.ts";
import { displayPath } from "../../files/paths.ts";
import { listUnignored } from "../../git/status.ts";
import { listSome, quote } from "../../system/text.ts";
import { type Note, noteAt } from "../notes.ts";
import type { Instance } from "../read/instance.ts";
import { isArchive } from "../read/kinds.ts";
import { unreadMention } from "../read/modules.ts";
import { archiveRecipe } from "./archive-recipe.ts";
import { communityRecipe } from "./community-recipe.ts";
import { listSource } from "./contents.ts";
import { type Generator, refuseGenerated } from "./generators.ts";
import { Obstacle, type Recipe } from "./recipe.ts";

export interface Reading {
  recipe: Recipe;
  /** By their path in the zip, before any builder runs. */
  files: string[];
  /** How the package will differ from the zip. */
  notes: Note[];
}

/** Works out the package that gives a producer's files, and checks it against what is on disk. */
export function readProducer(producer: Instance, generators: readonly Generator[]): Reading | Obstacle {
  const { block } = producer;
  const notes: Note[] = [];
  try {
    const override = unreadMention(block.module, block.name);
    if (override)
      throw new Obstacle(producer, undefined, `${displayPath(override)} names it, and init does not read that`);
    const recipe = (isArchive(block) ? archiveRecipe : communityRecipe)(producer, notes);
    refuseGenerated(producer, recipe, generators);
    const at = [...block.attributes.keys()].find((name) => name.startsWith("source_"));
    for (const source of recipe.sources) {
      if (!("from" in source) || existsSync(source.from)) continue;
      const reason = `its source ${quote(displayPath(source.from))} does not exist; if something builds it, run that first`;
      throw new Obstacle(producer, at, reason, recipe);
    }

    for (const path of committedEnvFiles(recipe)) {
      recipe.exclude.push(`!${literalPattern(path)}`);
      const reason = `the package keeps ${quote(path)}, which is committed to git and was in the zip`;
      notes.push(noteAt(block, at, reason, 'if the handler does not load it, remove the "!" from its line in exclude'));
    }

    const contents = recipe.sources.map((source) => listSource(source, recipe.exclude));
    const files = contents.flatMap((part) => part.files);
    if (files.length === 0) throw new Obstacle(producer, at, "its source holds no files");
    const seen = new Set<string>();
    const twice = files.find((path) => seen.size === seen.add(path).size);
    if (twice) throw new Obstacle(producer, at, `two of its sources provide ${quote(twice)}`, recipe);
    const leftOut = contents.flatMap((part) => part.leftOut).sort();
    if (leftOut.length > 0) {
      const reason = `the package leaves out ${listSome(leftOut.map(quote), 20)}`;
      notes.push(noteAt(block, at, reason, 'to keep one, add it to exclude with a "!" in front'));
    }
    return { recipe, files, notes };
  } catch (error) {
    if (error instanceof Obstacle) return error;
    throw error;
  }
}

function committedEnvFiles({ sources, exclude }: Recipe): string[] {
  const paths = sources.flatMap((source) => {
    if (!("from" in source)) return [];
    return listSource(source, exclude).envFiles.filter((path) => {
      const location = join(realpathSync.native(source.from), path);
      return listUnignored(location)?.get(location) === "tracked";
    });
  });
  return [...new Set(paths)].sort();
}
