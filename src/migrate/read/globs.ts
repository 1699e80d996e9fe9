import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import picomatch from "picomatch";

const AS_TERRAFORM = { dot: true, posix: true, nobrace: true, noextglob: true, nonegate: true, literalBrackets: false };

/** `*.{md,txt}` is `*.md` and `*.txt`. */
export function expandBraces(pattern: string): string[] {
  const group = /(?<!\\)\{([^{}]*)\}/.exec(pattern);
  if (!group) return [pattern];
  const [before, after] = [pattern.slice(0, group.index), pattern.slice(group.index + group[0].length)];
  return (group[1] ?? "").split(",").flatMap((choice) => expandBraces(before + choice + after));
}

/** The files below `folder` that Terraform's `fileset` finds. */
export function matchFiles(folder: string, pattern: string): string[] {
  return expandBraces(pattern).flatMap((choice) =>
    descend(
      folder,
      choice.split("/").filter((segment) => segment !== "" && segment !== "."),
    ).map((names) => names.join("/")),
  );
}

function descend(path: string, segments: readonly string[]): string[][] {
  const [segment, ...rest] = segments;
  const stats = statSync(path, { throwIfNoEntry: false });
  if (segment === undefined) return stats?.isFile() ? [[]] : [];
  if (!stats?.isDirectory()) return [];
  const into = (name: string, remaining: readonly string[]): string[][] =>
    descend(join(path, name), remaining).map((names) => [name, ...names]);
  if (!/[*?[\\]/.test(segment)) return into(segment, rest);
  const entries = readdirSync(path, { withFileTypes: true });
  if (segment !== "**") {
    const matches = picomatch(segment.replace(/[()|]/g, "\\$&"), AS_TERRAFORM);
    return entries.flatMap(({ name }) => (matches(name) ? into(name, rest) : []));
  }
  const below = entries.flatMap((entry) => (entry.isDirectory() ? into(entry.name, segments) : []));
  return [...descend(path, rest.length > 0 ? rest : ["*"]), ...below];
}
