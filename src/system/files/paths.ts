import { createRequire } from "node:module";
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";
import { workingFolder } from "../context.ts";

/** The path from `from` to `to`, with forward slashes on every platform. */
export function relativePath(from: string, to: string): string {
  return wayBetween(from, to).replaceAll(sep, "/") || ".";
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
  const way = wayBetween(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** Like `relative`, which is slow, because it resolves both paths. A build asks thousands of times for a plain way down. */
export function wayBetween(from: string, to: string): string {
  const rest = from !== "" && to.startsWith(from + sep) ? to.slice(from.length) : undefined;
  return rest === undefined || /[/\\]\.{0,2}([/\\]|$)/.test(rest) ? relative(from, to) : rest.slice(1);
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
