import { readFileSync } from "node:fs";
import { basename, dirname, posix } from "node:path";
import type { Program } from "acorn";
import type { Loader } from "esbuild";
import { parseCode } from "../../../starts/node/code/syntax.ts";
import { usesIn } from "../../../starts/node/code/uses.ts";
import { applyEdits } from "./edits.ts";
import { withEsbuild } from "./esbuild.ts";
import { BESIDE_BUNDLE } from "./helpers.ts";
import { loaderOfMatches } from "./linked-patterns.ts";
import type { Lookups } from "./lookups.ts";

/** How one of the user's files is changed on its way into the bundle. */
export interface SourceRewrite {
  /** Where the file would be in the zip, from the bundle's folder. */
  place?: string;
  hasDecoratorMetadata?: true;
  /** See `matchesWithLinks`. By pattern. */
  matches?: Record<string, string[]>;
}

const TYPESCRIPT = /\.[cm]?tsx?$/;

/** A file as plain JavaScript. It has no program if it has a syntax error, which the pass reports. */
export async function readCode(
  location: string,
  lookups: Lookups,
  text = readFileSync(location, "utf8"),
): Promise<{ code: string; program: Program | undefined }> {
  if (lookups.isDependency(location)) return { code: text, program: parseCode(text) };
  const options = {
    loader: loaderOf(location),
    sourcefile: basename(location),
    sourcemap: "inline",
    sourcesContent: false,
    // Decorators are newer than the parser.
    target: "node20",
    tsconfigRaw: JSON.stringify({ compilerOptions: lookups.tsconfigFor(dirname(location)).compilerOptions }),
    logLevel: "silent",
  } as const;
  const { code } = await withEsbuild(({ transform }) =>
    transform(text, options).catch((error) => ("errors" in error ? { code: undefined } : Promise.reject(error))),
  );
  return { code: code ?? text, program: code === undefined ? undefined : parseCode(code) };
}

export async function rewrite(
  location: string,
  { place, hasDecoratorMetadata, matches }: SourceRewrite,
  lookups: Lookups,
): Promise<{ contents: string; loader: Loader }> {
  let contents = readFileSync(location, "utf8");
  if (hasDecoratorMetadata) {
    const { compileDecorators } = await import("./decorators.ts");
    contents = compileDecorators(contents, basename(location), lookups.tsconfigFor(dirname(location)).compilerOptions);
  }
  const { code, program } = place === undefined && !matches ? {} : await readCode(location, lookups, contents);
  if (code === undefined || program === undefined) return { contents, loader: loaderOf(location) };
  const { anchors, patterns } = usesIn(program);
  const edits = [
    ...anchors.flatMap(({ start, end, name }) =>
      place === undefined ? [] : { start, end, text: movedTo(place, name) },
    ),
    ...patterns.flatMap(({ start, end, name }) =>
      matches?.[name] ? { start, end, text: loaderOfMatches(code.slice(start, end), matches[name]) } : [],
    ),
  ];
  return { contents: applyEdits(code, edits), loader: loaderOf(location) };
}

/** In a bundle `name` is about the bundle. This is what it would be for a file at `place`. */
function movedTo(place: string, name: string): string {
  const pathTo = (path: string): string => `${BESIDE_BUNDLE}(${JSON.stringify(path)})`;
  if (name.endsWith("dirname")) return pathTo(posix.dirname(place));
  if (name.endsWith("filename")) return pathTo(place);
  if (name.endsWith("url")) return `${BESIDE_BUNDLE}.url(${JSON.stringify(place)})`;
  return `${BESIDE_BUNDLE}.${name.replace("require", `require(${JSON.stringify(place)})`)}`;
}

function loaderOf(location: string): Loader {
  if (TYPESCRIPT.test(location)) return location.endsWith("x") ? "tsx" : "ts";
  return location.endsWith("x") ? "jsx" : "js";
}
