// Runs the bundle. Compiling it is a quarter of a small build, so V8's code for each chunk is kept between runs, as
// Node's own compile cache does from version 22.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { Script } from "node:vm";
import { readSealed, writeCache } from "../files/checksummed.ts";

/** The chunk to start with. The bundler fills it in. */
declare const MAIN_CHUNK: string;

interface Chunk {
  script: Script;
  isCached: boolean;
  module: { exports: unknown };
}

/** By name, which holds a hash of the source. */
const chunks = new Map<string, Chunk>();

/** Undefined for a user without a home. */
function cachePath(name: string): string | undefined {
  try {
    const home = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
    return join(home, "lambda-ship", "code", process.version, `${name}.bin`);
  } catch {
    return undefined;
  }
}

// Sealed, since V8 trusts cached code without checking it.
function readCode(name: string): Buffer | undefined {
  const path = cachePath(name);
  return path === undefined ? undefined : readSealed(path, `code 1 ${name}`)?.attachment;
}

function saveCode(): void {
  for (const [name, { script }] of chunks) {
    const path = cachePath(name);
    if (path !== undefined) writeCache(path, `code 1 ${name}`, null, [script.createCachedData()]);
  }
}

/** The chunks' `require`. */
function load(name: string): unknown {
  if (!name.startsWith("./")) return require(name);
  const loaded = chunks.get(name);
  if (loaded) return loaded.module.exports;
  const filename = join(__dirname, name);
  const cachedData = readCode(name);
  const script = new Script(readFileSync(filename, "utf8"), { filename, cachedData });
  const module = { exports: {} };
  chunks.set(name, { script, module, isCached: cachedData !== undefined && !script.cachedDataRejected });
  script.runInThisContext()(module, load, filename, __dirname);
  return module.exports;
}

// At the end of a build that went a new way, V8 has compiled every function that the next such build needs.
process.once("exit", (exitCode) => {
  const isNew = [...chunks.values()].some(({ isCached }) => !isCached);
  if (isNew && exitCode === 0 && process.argv.includes("build")) saveCode();
});

load(`./${MAIN_CHUNK}`);
