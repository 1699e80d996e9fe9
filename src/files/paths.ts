import { createRequire } from "node:module";
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";
import { workingFolder } from "../system/context.ts";

/** The path from `from` to `to`, with forward slashes on every platform. */
export function relativePath(from: string, to: string): string {
  return relative(from, to).replaceAll(sep, "/") || ".";
}

/** How a message names a path: from the working directory. */
export function displayPath(path: string): string {
  return relativePath(workingFolder(), path);
}

/** A path that the caller gave, made absolute. `resolve` by itself would start from the process's folder. */
export function fromWorkingFolder(path: string): string {
  return resolve(workingFolder(), path);
}

/** Whether `path` is `folder` or lies below it. */
export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** `start`, then each folder above it. */
export function* ancestors(start: string): Generator<string> {
  for (let folder = start; ; folder = dirname(folder)) {
    yield folder;
    if (dirname(folder) === folder) return;
  }
}

/** A file that the bundler puts in dist/. For the unbundled sources, the root's package.json maps the name to its origin. */
export function distFile(name: string): string {
  return createRequire(import.meta.url).resolve(`#dist/${name}`);
}
