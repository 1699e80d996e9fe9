// A source may hold a project whose handler is compiled into it. In a fresh clone, its zip would have no handler.

import { existsSync } from "node:fs";
import { join, parse } from "node:path";
import { literalPattern } from "../../archive/patterns.ts";
import { familyOf } from "../../aws/lambda/runtimes.ts";
import { handlerFiles, holdsHandler } from "../../starts/handlers.ts";
import { displayPath } from "../../system/files/paths.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { quote } from "../../system/text.ts";
import { plain } from "../../terraform/hcl/evaluate/values.ts";
import { noteAt } from "../notes.ts";
import type { Use } from "../trace/use.ts";
import { commandLineOf, findMaker, projectFiles } from "./makers.ts";
import type { Reading } from "./on-disk.ts";
import { OLD_GO } from "./project-recipe.ts";
import { Obstacle, SOME_COMMAND } from "./recipe.ts";

/** Has the project's own script compile the handler before each build, if the source lacks it and holds what it is made from. */
export function withCompiledHandler(
  reading: Reading,
  { producer, consumer }: Use,
  workspace: string,
): Reading | Obstacle {
  const { recipe, files, notes } = reading;
  const [source, second] = recipe.sources;
  const [handler, runtime] = ["handler", "runtime"].map((name) => plain(consumer.given(name) ?? null));
  if (!files || !source || second || !("from" in source) || source.to !== "" || typeof runtime !== "string")
    return reading;
  const family = familyOf(runtime);
  const program = runtime === OLD_GO ? handler : family === "provided" && "bootstrap";
  if (typeof program === "string" && !files.includes(program) && files.some((path) => /\.(go|rs)$/.test(path))) {
    const reason = `its source holds no ${quote(program)} until that is compiled`;
    return new Obstacle(producer, undefined, reason, { sources: recipe.sources, build: SOME_COMMAND });
  }
  if (typeof handler !== "string" || family !== "node") return reading;
  const entries = files.map((path) => ({ path, kind: "file" as const }));
  if (holdsHandler(entries, handler, runtime)) return reading;
  const [file = ""] = handlerFiles(handler, runtime);
  const [top = "", below] = file.split("/");
  const has = (path: string): boolean => existsSync(join(source.from, path));
  const isInFolder = below !== undefined && !has(top) && has("package.json") && /^(dist|build|lib|out)$/.test(top);
  if (!isInFolder && !has(file.replace(/js$/, "ts")) && !has(`src/${parse(file).name}.ts`)) return reading;

  const output = join(source.from, isInFolder ? top : file);
  const repository = findRepositoryRoot(workspace) ?? workspace;
  const command = findMaker(output, repository, projectFiles(repository))?.command;
  const reason = `its handler is in ${quote(displayPath(output))}, which is not there until it is compiled`;
  if (!command) return new Obstacle(producer, undefined, reason, { sources: recipe.sources, build: "node" });
  const before = commandLineOf(command, workspace);
  const exclude = [...recipe.exclude, `!${literalPattern(isInFolder ? `${top}/` : file)}`];
  const note = noteAt(producer.block, undefined, `${reason}, so the package runs ${before} before each build`);
  return { ...reading, recipe: { ...recipe, exclude, before }, files: undefined, notes: [...notes, note] };
}
