import { join } from "node:path";
import { literalPattern } from "../../archive/patterns.ts";
import { ShipError } from "../../system/errors.ts";
import { inputMissing, isFolder } from "../../system/files/lookup.ts";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import type { BuildContext } from "../builder.ts";
import { InputFiles, LOCAL_STATE } from "../inputs/input-files.ts";

/** The files that `patterns` name, from `folder`. Within a folder that they name, `outputs` are skipped. */
export function findInputs(
  folder: string,
  patterns: readonly string[],
  outputs: readonly string[],
  context: BuildContext,
): InputFiles {
  const files = new InputFiles(context, LOCAL_STATE, { withSecrets: true });
  const wanted = patterns.filter((pattern) => !pattern.startsWith("!"));
  const unwanted = patterns.filter((pattern) => pattern.startsWith("!")).map((pattern) => pattern.slice(1));
  if (wanted.length === 0 && unwanted.length > 0) {
    throw new ShipError({
      code: "build-options",
      message: "build.inputs only leaves files out, so no edit would run the command again",
      fix: 'add what the command reads; "." is the whole source',
    });
  }
  // A pattern with a slash before its end starts from the source, and has to be restated for each input folder.
  const anchored = unwanted.filter((pattern) => /\/./.test(pattern) && !pattern.startsWith("**/"));
  const excludeIn = (input: string): string[] => {
    const below = (places: readonly string[]): string[] =>
      places.filter((place) => isWithin(input, place)).map((place) => relativePath(input, place));
    return [
      ...unwanted.filter((pattern) => !anchored.includes(pattern)),
      ...below(outputs).map(literalPattern),
      ...below(anchored.map((pattern) => join(folder, pattern))).map((path) => `/${path}`),
    ];
  };
  for (const pattern of wanted) {
    const location = resolveTyped(folder, pattern);
    if (files.addMatches(folder, pattern, excludeIn).length === 0 && !isFolder(location)) {
      throw inputMissing(location, "build.inputs");
    }
  }
  return files;
}
