import { dirname, join, resolve } from "node:path";
import { namesIn, readBytes } from "../../archive/reads/disk.ts";
import { currentEnv } from "../../system/context.ts";
import { ShipError } from "../../system/errors.ts";
import { findUp, inputMissing, isFile, isFolder, realPathOf, show } from "../../system/files/lookup.ts";
import { ancestors, isWithin } from "../../system/files/paths.ts";
import { readText } from "../inputs/text-files.ts";
import type { GoFiles } from "./files.ts";

/** Code on disk: the import path that a folder provides, which is "" for vendor/. */
type Root = readonly [importPath: string, folder: string];

const COMPILED = /(?<!_test)\.(go|s|h|syso|pgo)$/;
const WORD = /"(?:\\.|[^"\\\n])*"|`[^`]*`|\S+/g;
const LITERAL_OR_COMMENT = /("(?:\\.|[^"\\\n])*"|`[^`]*`|'(?:\\.|[^'\\\n])*')|\/\/.*|\/\*[\s\S]*?\*\//g;

/**
 * Adds the module's files, and every package on disk that the one in `main` imports, under any build tags. Returns
 * go.work, if one uses the module.
 */
export function addGoInputs(main: string, files: GoFiles): string | undefined {
  const modFile = findUp(main, "go.mod");
  if (modFile === undefined) {
    throw new ShipError({
      code: "go-module-missing",
      message: `there is no go.mod in ${show(main)} or above it`,
      fix: "run there: go mod init example.com/function && go mod tidy",
    });
  }
  const nearestWork = workFileFor(main, files);
  const used = nearestWork ? usedBy(nearestWork) : [];
  const workFile = used.includes(modFile) ? nearestWork : undefined;
  const modFiles = workFile ? used : [modFile];
  const roots = [...modFiles.flatMap(moduleOf), ...[workFile ?? [], modFiles].flat().flatMap(replacementsIn)];

  for (const [, folder] of roots) for (const name of ["go.mod", "go.sum"]) files.add(join(folder, name));
  if (workFile) for (const location of [workFile, `${workFile}.sum`]) files.add(location);
  const vendor = join(dirname(workFile ?? modFile), "vendor");
  if (files.add(join(vendor, "modules.txt"))) roots.push(["", vendor]);

  const packages = new Set([main]);
  for (const folder of packages) {
    // A go.mod on the way down takes the folder out of the module above it.
    for (const above of ancestors(folder)) {
      if (roots.some(([, root]) => isWithin(root, above))) files.add(join(above, "go.mod"));
    }
    for (const path of addPackage(folder, files)) for (const found of foldersOf(path, roots)) packages.add(found);
  }
  return workFile;
}

function workFileFor(main: string, files: GoFiles): string | undefined {
  const named = currentEnv().GOWORK;
  if (named === "off") return undefined;
  // A go.work that git ignores is one developer's, and a clean clone builds without it.
  if (!named || named === "auto") return [findUp(main, "go.work") ?? []].flat().find((file) => !files.isLocal(file));
  if (!isFile(named)) throw inputMissing(named, "GOWORK");
  return realPathOf(named);
}

/** Adds what the compiler reads of one package, and returns its imports. */
function addPackage(folder: string, files: GoFiles): string[] {
  const locations = namesIn(folder)
    .filter((name) => COMPILED.test(name) && !/^[._]/.test(name))
    .map((name) => join(folder, name))
    .filter(isFile);
  return locations.flatMap((location) => {
    files.add(location);
    if (location.endsWith(".s")) addIncludes(location, folder, files);
    if (!location.endsWith(".go")) return [];
    const text = readText(location);
    for (const [, patterns = ""] of text.matchAll(/^\s*\/\/go:embed\s(.*)/gm)) {
      for (const pattern of wordsOf(patterns)) files.addEmbedded(folder, pattern);
    }
    const declarations = withoutComments(text).match(/\bimport\b\s*(\([^)]*\)|[^\n;]*)/g) ?? [];
    return declarations.flatMap((declaration) => declaration.match(/"[^"]+"|`[^`]+`/g) ?? []).map(unquote);
  });
}

/** The assembler looks for a header from the package's folder, whichever file includes it. */
function addIncludes(source: string, folder: string, files: GoFiles): void {
  const sources = new Set([source]);
  for (const location of sources) {
    for (const [, path = ""] of String(readBytes(location)).matchAll(/^\s*#\s*include\s*"([^"]+)"/gm)) {
      if (files.add(resolve(folder, path))) sources.add(resolve(folder, path));
    }
  }
}

function foldersOf(path: string, roots: readonly Root[]): string[] {
  return roots.flatMap(([importPath, root]) => {
    const folder = join(root, path.slice(importPath.length));
    const provides = importPath === "" || `${path}/`.startsWith(`${importPath}/`);
    return provides && isWithin(root, folder) && isFolder(folder) ? [folder] : [];
  });
}

function usedBy(workFile: string): string[] {
  return directives(workFile, "use").map(([path = ""]) => resolve(dirname(workFile), path, "go.mod"));
}

function moduleOf(modFile: string): Root[] {
  return directives(modFile, "module").map(([path = ""]) => [path, dirname(modFile)]);
}

/** A replacement without a version is a folder. */
function replacementsIn(file: string): Root[] {
  return directives(file, "replace")
    .filter((words) => words.at(-2) === "=>")
    .map((words) => [words[0] as string, resolve(dirname(file), words.at(-1) as string)]);
}

/** The arguments of each use of `verb` in go.mod or go.work, alone or in a block. */
function directives(file: string, verb: string): string[][] {
  if (!isFile(file)) return [];
  const uses = withoutComments(readText(file)).matchAll(new RegExp(`^\\s*${verb}\\b\\s*(?:\\(([^)]*)\\)|(.*))`, "gm"));
  return [...uses]
    .flatMap(([, block, line]) => (block ?? line ?? "").split("\n"))
    .map(wordsOf)
    .filter((words) => words.length > 0);
}

function withoutComments(text: string): string {
  return text.replace(LITERAL_OR_COMMENT, (_comment, literal: string | undefined) => literal ?? " ");
}

function wordsOf(line: string): string[] {
  return (line.match(WORD) ?? []).map(unquote);
}

function unquote(word: string): string {
  return word.replace(/^["`](.*)["`]$/, "$1");
}
