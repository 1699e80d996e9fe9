import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { literalPattern } from "../../archive/patterns.ts";
import { isFile } from "../../system/files/lookup.ts";
import { displayPath } from "../../system/files/paths.ts";
import { listUnignored } from "../../system/git/status.ts";
import { listSome, quote } from "../../system/text.ts";
import { noteAt } from "../notes.ts";
import type { Use } from "../trace/use.ts";
import { adviseOnDependencies, adviseOnOutput } from "./builder-advice.ts";
import { listSource } from "./contents.ts";
import { ignoredIn } from "./ignored.ts";
import { builderOf, type Draft, Obstacle, type Recipe, runsCommand } from "./recipe.ts";

export interface Reading extends Draft {
  /** By their path in the zip, before any builder runs. Undefined if they are not there to be listed. */
  files: string[] | undefined;
}

/** Compares a package with what is on disk. `workspace` is where the paths in its advice start. */
export function checkOnDisk({ producer, consumer }: Use, draft: Draft, workspace: string): Reading | Obstacle {
  const { recipe, notes } = draft;
  const { block } = producer;
  const at = [...block.attributes.keys()].find(
    (name) => /^(source_(?!code)|source$|filename)/.test(name) && (name !== "source" || block.type !== "module"),
  );
  const note = (reason: string, fix?: string): number => notes.push(noteAt(block, at, reason, fix));
  const notYet = (path: string): Reading => {
    const { reason, fix } = adviseOnOutput(path, consumer, workspace);
    note(reason, fix);
    return { ...draft, files: undefined };
  };
  if (recipe.image || runsCommand(recipe) || builderOf(recipe) === "go") return { ...draft, files: undefined };

  const paths = recipe.archive
    ? [recipe.archive]
    : recipe.sources.flatMap((source) => ("from" in source ? source.from : []));
  const absent = paths.find((path) => !existsSync(path));
  if (absent !== undefined) {
    const reason = `${quote(displayPath(absent))} does not exist`;
    // Every build would fail for a function that is not even deployed.
    if (producer.isOff || consumer.isOff) return new Obstacle(producer, at, `it is turned off, and ${reason}`, recipe);
    return notYet(absent);
  }
  if (recipe.archive && !mayBeZip(recipe.archive)) {
    const reason = `${quote(displayPath(recipe.archive))} is not a zip, so Lambda would refuse it`;
    return new Obstacle(producer, at, reason, { sources: [{ from: recipe.archive, to: "" }] });
  }
  if (recipe.archive) return { ...draft, files: undefined };

  for (const path of committedEnvFiles(recipe)) {
    recipe.exclude.push(`!${literalPattern(path)}`);
    const reason = `the package keeps ${quote(path)}, which is committed to git and was in the zip`;
    note(reason, 'if the handler does not load it, remove the "!" from its line in exclude');
  }
  const handler = consumer.given("handler");
  for (const source of recipe.sources) {
    const { needed, others } = ignoredIn(source, recipe.exclude, typeof handler === "string" ? handler : "");
    recipe.exclude.push(...needed.map((path) => `!${literalPattern(path)}`));
    if (needed.length > 0) {
      note(
        `the package keeps ${listSome(needed.map(quote), 20)}, which git ignores and the code names`,
        "a clean clone lacks such files, so commit them, or make them before every build",
      );
    }
    if (others.length > 0) {
      const reason = `git ignores ${listSome(others.map(quote), 20)}, which the zip held and no code names, so build stops there`;
      const fix = `add ${others.map((path) => quote(literalPattern(path))).join(", ")} to exclude, with a "!" in front of any that must ship`;
      notes.push({ ...noteAt(block, at, reason, fix), stopsBuild: true });
    }
  }
  const contents = recipe.sources.map((source) => listSource(source, recipe.exclude));
  const files = contents.flatMap((part) => part.files);
  if (files.every((path) => /(^|\/)\.git(keep|ignore)$/.test(path))) return notYet(paths[0] as string);
  const seen = new Set<string>();
  const twice = files.find((path) => seen.size === seen.add(path).size);
  if (twice) return new Obstacle(producer, at, `two of its sources provide ${quote(twice)}`, recipe);
  const leftOut = contents.flatMap((part) => part.leftOut).sort();
  if (leftOut.length > 0) {
    note(
      `the package leaves out ${listSome(leftOut.map(quote), 20)}`,
      'to keep one, add it to exclude with a "!" in front',
    );
  }
  const advice = recipe.build || block.type === "module" ? undefined : adviseOnDependencies(paths[0], files);
  if (advice) note(advice.reason, advice.fix);
  return { ...draft, files };
}

/** A file that is named like a zip may be made again before `build`, which checks it then. */
function mayBeZip(path: string): boolean {
  return /\.(zip|jar)$/i.test(path) || (isFile(path) && readFileSync(path).toString("latin1", 0, 2) === "PK");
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
