// Where a function's code is in this repository, going by its runtime and handler.

import { posix } from "node:path";
import { parseImageUri } from "../../aws/ecr/uri.ts";
import type { LiveCode } from "../../aws/lambda/replies.ts";
import { familyOf } from "../../aws/lambda/runtimes.ts";
import { handlerFiles } from "../../starts/handlers.ts";
import { hasNodeLockfile, isInRuntime, listedIn, npmInstall } from "../packages/dependencies.ts";
import type { Entry } from "../packages/entry.ts";

export interface Candidate {
  /** From the workspace. */
  folder: string;
  entry: Entry;
}

/** `files` are those that git does not ignore, from `root`. */
export interface Repository {
  root: string;
  files: readonly string[];
}

const NOT_A_SOURCE = /(^|\/)(node_modules|tests?|__tests__|spec|fixtures|examples?|docs?|\.[^/]+)\//;
const PYTHON_LISTS = ["requirements.txt", "uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pyproject.toml"];
const TYPESCRIPT = /\.[cm]?ts$/;

/** Several, unless the function's name tells them apart. */
export function findSources(functionName: string, code: LiveCode, repository: Repository): Candidate[] {
  const files = repository.files.filter((path) => !NOT_A_SOURCE.test(path));
  const all = candidatesFor(code, { ...repository, files });
  const words = wordsOf(functionName);
  const scoreOf = ({ folder }: Candidate): number => wordsOf(folder).filter((word) => words.includes(word)).length;
  const best = Math.max(...all.map(scoreOf));
  return all.filter((one) => scoreOf(one) === best);
}

function candidatesFor(
  { imageUri, settings: { runtime, handler = "" } }: LiveCode,
  repository: Repository,
): Candidate[] {
  const foldersWith = (...paths: string[]): string[] => [
    ...new Set(repository.files.flatMap((file) => paths.flatMap((path) => folderAbove(file, path) ?? []))),
  ];
  const built = (folders: string[], build: string): Candidate[] =>
    folders.map((folder) => ({ folder, entry: { source: folder, build } }));
  if (imageUri !== undefined) {
    const name = parseImageUri(imageUri)?.name ?? imageUri.replace(/[@:][^/]*$/, "");
    return foldersWith("Dockerfile", "Containerfile").map((folder) => ({
      folder,
      entry: { image: { repository: name, context: folder } },
    }));
  }
  const paths = handlerFiles(handler, runtime).filter((path) => /\.\w+$/.test(path));
  switch (familyOf(runtime)) {
    case "python":
      return foldersWith(...paths).map((folder) => ({ folder, entry: pythonEntry(folder, repository) }));
    case "node":
      return nodeCandidates(foldersWith(...paths), paths[0] ?? "", repository);
    case "ruby":
      // Gems need a command, which only its authors can write.
      return foldersWith(...paths).flatMap((folder) =>
        nearest(folder, ["Gemfile"], repository) ? [] : { folder, entry: { source: folder } },
      );
    case "java":
      return built(
        foldersWith(`src/main/java/${handler.split("::")[0]?.replaceAll(".", "/")}.java`).filter((folder) =>
          has(folder, "pom.xml", repository),
        ),
        "maven",
      );
    case "provided":
      return built(foldersWith("main.go"), "go");
    default:
      return [];
  }
}

function pythonEntry(source: string, repository: Repository): Entry {
  const list = nearest(source, PYTHON_LISTS, repository);
  if (list === undefined) return { source };
  const isBeside = posix.dirname(list) === source;
  return { source, build: isBeside ? "python" : { use: "python", requirements: posix.relative(source, list) } };
}

/** A handler that no JavaScript file has is what a compiler makes of the TypeScript file of that name. */
function nodeCandidates(folders: readonly string[], handlerFile: string, repository: Repository): Candidate[] {
  const plain = folders.map((folder): Candidate => {
    const manifest = nearest(folder, ["package.json"], repository);
    const location = posix.join(repository.root, folder);
    const needs = manifest !== undefined && !listedIn(posix.join(repository.root, manifest)).every(isInRuntime);
    const build =
      manifest && posix.dirname(manifest) !== folder && hasNodeLockfile(location) ? "node" : npmInstall(location);
    return { folder, entry: { source: folder, ...(needs && { build }) } };
  });
  if (plain.length > 0) return plain;
  return repository.files
    .filter(
      (file) =>
        TYPESCRIPT.test(file) && posix.basename(file.replace(TYPESCRIPT, ".js")) === posix.basename(handlerFile),
    )
    .map((file) => ({
      file,
      source: posix.dirname(nearest(posix.dirname(file), ["package.json"], repository) ?? file),
    }))
    .map(({ file, source }) => ({
      folder: file.replace(TYPESCRIPT, ""),
      entry: { source, build: { use: "node", entry: posix.relative(source, file) } },
    }));
}

/** The folder from which `path` leads to `file`. */
function folderAbove(file: string, path: string): string | undefined {
  if (file === path) return ".";
  return file.endsWith(`/${path}`) ? file.slice(0, -path.length - 1) : undefined;
}

function has(folder: string, name: string, { files }: Repository): boolean {
  return files.includes(posix.join(folder, name));
}

/** The first of `names` in the folder, or else in the nearest one above it. */
function nearest(folder: string, names: readonly string[], repository: Repository): string | undefined {
  const name = names.find((one) => has(folder, one, repository));
  if (name !== undefined) return posix.join(folder, name);
  return folder === "." ? undefined : nearest(posix.dirname(folder), names, repository);
}

export function wordsOf(text: string): string[] {
  return text
    .toLowerCase()
    .split(/[^a-z0-9]+/)
    .filter(Boolean);
}
