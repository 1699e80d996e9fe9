// Runs the bundle. Compiling it is a quarter of a small build, so V8's code for each chunk is kept between runs, as
// Node's own compile cache does from version 22.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { Script } from "node:vm";
import { writeAtomically } from "../system/atomic-files.ts";
import { sha256 } from "../system/hash.ts";

/** The chunk to start with. The bundler fills it in. */
declare const MAIN_CHUNK: string;

interface Chunk {
  script: Script;
  isCached: boolean;
  module: { exports: unknown };
}

const SEAL_LENGTH = 64;
/** By name, which holds a hash of the source. */
const chunks = new Map<string, Chunk>();

function cachePath(name: string): string {
  const home = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  return join(home, "lambda-ship", "code", process.version, `${name}.bin`);
}

// V8 trusts cached code without checking it.
function seal(name: string, code: Buffer): string {
  return sha256(name + sha256(code));
}

/** A cache that cannot be read or written costs time only. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function readCode(name: string): Buffer | undefined {
  const saved = attempt(() => readFileSync(cachePath(name)));
  const code = saved?.subarray(SEAL_LENGTH);
  return code && saved?.toString("latin1", 0, SEAL_LENGTH) === seal(name, code) ? code : undefined;
}

function saveCode(): void {
  for (const [name, { script }] of chunks) {
    const code = script.createCachedData();
    attempt(() => writeAtomically(cachePath(name), [seal(name, code), code]));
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
