import { isAbsolute, posix } from "node:path";
import { literalPattern } from "../../archive/patterns.ts";
import type { Source } from "../../archive/scan/scanner.ts";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import { quote } from "../../system/text.ts";
import { asList, asText, entriesOf } from "../../terraform/hcl/evaluate/convert.ts";
import { bind, type Environment, evaluate } from "../../terraform/hcl/evaluate/evaluate.ts";
import { plain } from "../../terraform/hcl/evaluate/values.ts";
import { blocksOf, referencesIn } from "../../terraform/hcl/syntax/nodes.ts";
import type { HclBlock, HclNode } from "../../terraform/hcl/syntax/parse.ts";
import { type Note, noteAt } from "../notes.ts";
import { FileText } from "../read/file-functions.ts";
import { expandBraces } from "../read/globs.ts";
import type { Instance } from "../read/instance.ts";
import { isSetTo } from "../read/kinds.ts";
import { listSource } from "./contents.ts";
import { Obstacle, type Recipe, readArgument, resolved } from "./recipe.ts";

/** Reads an `archive_file`. What will differ from its zip is added to `notes`. */
export function archiveRecipe(archive: Instance, notes: Note[]): Recipe {
  const type = readArgument(archive, "type", asText);
  if (type !== "zip") throw new Obstacle(archive, "type", "Lambda takes only a zip");
  const path = (name: string): string | undefined =>
    readArgument(archive, name, (value) => archive.scope.pathOf(asText(value)));
  const folder = path("source_dir");
  const from = folder ?? path("source_file");
  const sources = from === undefined ? inlineSources(archive, notes) : [{ from, to: "" }];
  if (sources.length === 0) throw new Obstacle(archive, undefined, "it has no source");

  const exclude = folder === undefined ? [] : readExcludes(archive, folder, notes);
  const mode = from === undefined ? "0644" : readArgument(archive, "output_file_mode", asText);
  return { sources, exclude, executable: mode === undefined ? [] : executableFor(mode, sources, exclude) };
}

function readExcludes(archive: Instance, folder: string, notes: Note[]): string[] {
  const note = (at: string, reason: string): number => notes.push(noteAt(archive.block, at, reason));
  const patterns = readArgument(archive, "excludes", (list) => asList(list).map(asText)) ?? [];
  const exclude = patterns.flatMap(expandBraces).flatMap((pattern) => {
    // archive_file matches each pattern against the whole relative path, as it is written.
    if (!/(^|\/)\.{0,2}(\/|$)/.test(pattern)) return pattern.startsWith("**/") ? pattern : `/${pattern}`;
    if (pattern !== "")
      note("excludes", `${quote(pattern)} matches nothing in archive_file, so it is not carried over`);
    return [];
  });

  const output = plain(archive.given("output_path") ?? null);
  const zip = typeof output === "string" ? archive.scope.pathOf(output) : undefined;
  if (zip !== undefined && isWithin(folder, zip)) {
    const pattern = literalPattern(relativePath(folder, zip));
    if (!exclude.includes(pattern)) note("output_path", "the zip is written into its own source; it is now excluded");
    exclude.push(pattern);
  }
  readArgument(archive, "exclude_symlink_directories", asText);
  if (isSetTo(archive, "exclude_symlink_directories", true)) {
    exclude.push(...listSource({ from: folder, to: "" }, exclude).linkedFolders.map(literalPattern));
    note("exclude_symlink_directories", "the links to folders that exist today are excluded by name");
  }
  return [...new Set(exclude)];
}

/** A package has two modes, 0644 and 0755. */
function executableFor(mode: string, sources: readonly Source[], exclude: readonly string[]): string[] {
  if (Number(mode.replace(/^0(?=\d)/, "0o")) & 0o111) return ["*"];
  return sources.some((source) => listSource(source, exclude).hasExecutables) ? ["!*"] : [];
}

function inlineSources(archive: Instance, notes: Note[]): Source[] {
  const { block, environment } = archive;
  if (archive.given("source_content_filename") !== undefined) {
    return [readEntry(archive, block, ["source_content", "source_content_filename"], environment)];
  }
  const entries = blocksOf(block, "source").map((entry) => readEntry(archive, entry, ENTRY, environment));
  for (const dynamic of blocksOf(block, "dynamic")) {
    const over = dynamic.attributes.get("for_each")?.value;
    const [content] = blocksOf(dynamic, "content");
    if (!over || !content) continue;
    const iterator = dynamic.attributes.get("iterator")?.value.text ?? "source";
    for (const [key, value] of resolved(archive, "for_each", () => entriesOf(evaluate(over, environment)), over)) {
      const names = { [iterator]: new Map(Object.entries({ key, value })) };
      entries.push(readEntry(archive, content, ENTRY, bind(environment, names), over));
    }
    notes.push(noteAt(block, dynamic.node, "the package lists the files that this block gives today"));
  }
  return entries;
}

const ENTRY = ["content", "filename"] as const;

function readEntry(
  archive: Instance,
  { attributes, node }: HclBlock,
  [contentName, fileName]: readonly [string, string],
  environment: Environment,
  repeatedOver?: HclNode,
): Source {
  const [content, file] = [attributes.get(contentName)?.value, attributes.get(fileName)?.value];
  if (!content || !file) throw new Obstacle(archive, node, `it needs both ${contentName} and ${fileName}`);
  const to = posix.normalize(resolved(archive, fileName, () => asText(evaluate(file, environment)), file));
  if (isAbsolute(to) || /^\.\.?(\/|$)|\/$/.test(to)) {
    throw new Obstacle(archive, file, `${quote(to)} is not the path of a file inside the zip`);
  }
  const value = plain(evaluate(content, environment));
  if (value instanceof FileText) return { from: value.path, to };
  const text = resolved(archive, contentName, () => asText(value), content);
  // A variable's value may be a secret, or differ between environments: it does not belong in the config.
  const variable = [content, repeatedOver].map((one) => one && variableIn(one, archive)).find(Boolean);
  if (variable) throw new Obstacle(archive, content, `${contentName} is made from ${variable}`);
  return { content: text, to };
}

/** The first variable that an expression reads, directly or through locals and `each`. */
function variableIn(node: HclNode, instance: Instance, seen = new Set<number>()): string | undefined {
  if (seen.has(node.id)) return undefined;
  seen.add(node.id);
  const { locals } = instance.block.module;
  for (const { names } of referencesIn(node)) {
    const [kind, name = ""] = names;
    if (kind === "var") return `var.${name}`;
    const via =
      kind === "each" ? instance.block.attributes.get("for_each") : kind === "local" && locals.get(name)?.attribute;
    const variable = via ? variableIn(via.value, instance, seen) : undefined;
    if (variable) return variable;
  }
  return undefined;
}
