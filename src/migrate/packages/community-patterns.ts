import { quote } from "../../system/text.ts";
import { listSource } from "./contents.ts";

interface Filtered {
  from: string | undefined;
  to: string;
  patterns: readonly string[];
}

/** How an expression may start, and the same in gitignore syntax. */
const STARTS: Readonly<Record<string, string>> = {
  "": "/",
  "(.*/)?": "**/",
  ".*/.*": "*/**/*",
  ".*/": "*/**/",
  ".*": "**/*",
};
const SHAPE = /^(\(\.\*\/\)\?|\.\*\/\.\*|\.\*\/|\.\*)?((?:[\w/@-]|\\\.|\.(?![*+?]))+?)(\/?\.[*+])?$/;

/**
 * Turns the community module's regular expressions into an exclude list. That list serves all of a package's sources,
 * so it is checked against the files themselves.
 */
export function translatePatterns(items: readonly Filtered[], refuse: (reason: string) => Error): string[] {
  const exclude = items.flatMap(({ to, patterns }) =>
    patterns.map((pattern) => {
      const translated = translate(pattern, to);
      if (translated === undefined) throw refuse(`the pattern ${quote(pattern)} has no equivalent in exclude`);
      return translated;
    }),
  );
  for (const { from, to, patterns } of items) {
    if (from === undefined || exclude.length === 0) continue;
    const rules = patterns.map((pattern) => new RegExp(`^(?:${pattern.slice(1)})$`, "s"));
    const kept = new Set(listSource({ from, to }, exclude).files);
    const odd = listSource({ from, to }, []).files.find(
      (path) => kept.has(path) === rules.some((rule) => rule.test(path)),
    );
    if (odd !== undefined) throw refuse(`its patterns and exclude would disagree about ${quote(odd)}`);
  }
  return [...new Set(exclude)];
}

/** Knows a path, an ending, and a folder at the top or anywhere. */
function translate(pattern: string, prefix: string): string | undefined {
  const body = pattern.slice(pattern.startsWith(`!${prefix}`) ? prefix.length + 1 : 1);
  const [, start = "", middle, end] = SHAPE.exec(body) ?? [];
  if (!pattern.startsWith("!") || middle === undefined) return undefined;
  const name = middle.replaceAll("\\", "") + (end === undefined ? "" : end.startsWith("/") ? "/" : "*");
  return `${STARTS[start]}${name}`.replace(/^\*\*\/(?=[^/]*\/?$)/, "");
}
