import { join } from "node:path";
import { readBytes } from "../../archive/reads/disk.ts";
import { isFile } from "../../system/files/lookup.ts";
import { decodeText } from "../../system/files/read.ts";
import { resolveTyped } from "../../workspace/paths.ts";

export interface Script {
  location: string;
  text: string;
}

/** Only a file that is run counts: one that is copied or bundled reads its variables on Lambda. */
const RUNS_FILE =
  /(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*(?:(?:npx\s+|uv\s+run\s+)?(?:(?:ba|z|da)?sh|node|tsx|ts-node|bun|python[\d.]*|ruby)\s+(?:-\S+\s+)*["']?([^\s;&|"']+)|["']?(\.{0,2}\/[^\s;&|"']+|[\w.-]+\/[^\s;&|"']+))/g;
const RUNS_NPM_SCRIPT = /\b(?:npm\s+run(?:-script)?|(?:pnpm|yarn|bun)(?:\s+run)?)\s+(?:-\S+\s+)*([\w:.-]+)/g;

const CHANGES_FOLDER = /(?:^|[;&|(\n])\s*cd\s+["']?([^\s;&|"']+)/g;

const IN_SHELL = /\$\{?#?([A-Za-z_]\w*)/g;
const IN_CODE =
  /\b(?:process\.env\??\.|(?:process\.env|environ|ENV)\[["']|(?:environ\.get|getenv|ENV\.fetch)\(\s*["'])(\w+)/g;
const DESTRUCTURED = /\{([^{}]*)\}\s*=\s*process\.env\b/g;

/** The scripts that a shell line runs in `folder`, also through package.json. */
export function scriptsOf(line: string, folder: string, seen = new Set<string>()): Script[] {
  const folderAt = (index: number): string =>
    [...line.slice(0, index).matchAll(CHANGES_FOLDER)].reduce((from, [, to = ""]) => resolveTyped(from, to), folder);
  const files = [...line.matchAll(RUNS_FILE)]
    .map(({ 1: interpreted, 2: direct, index }) => resolveTyped(folderAt(index), interpreted ?? (direct as string)))
    .filter(isFile)
    .map((location) => ({ location, text: decodeText(readBytes(location)) }))
    .filter(({ text }) => !text.includes("\0"));
  const named = [...line.matchAll(RUNS_NPM_SCRIPT)].flatMap(({ 1: name = "", index }) => {
    const location = join(folderAt(index), "package.json");
    const text = seen.has(name) ? undefined : npmScriptsIn(location)[name];
    seen.add(name);
    return typeof text === "string" ? [{ location, text }, ...scriptsOf(text, folderAt(index), seen)] : [];
  });
  return [...files, ...named];
}

export function variablesOfScript(location: string, text: string): string[] {
  const namesIn = (pattern: RegExp, code: string): string[] =>
    [...code.matchAll(pattern)].map(([, name]) => name as string);
  const code = text.replace(/^\s*(#(?!!)|\/\/).*/gm, "");
  if (/\.(sh|bash|json)$/.test(location) || /^#!.*\b(ba|z|da)?sh\b/.test(text)) return namesIn(IN_SHELL, code);
  const destructured = namesIn(DESTRUCTURED, code).flatMap((list) => namesIn(/(?:^|,)\s*(\w+)/g, list));
  return [...namesIn(IN_CODE, code), ...destructured];
}

function npmScriptsIn(location: string): Record<string, unknown> {
  try {
    return isFile(location) ? (JSON.parse(decodeText(readBytes(location))).scripts ?? {}) : {};
  } catch {
    // The package manager explains a broken file better.
    return {};
  }
}
