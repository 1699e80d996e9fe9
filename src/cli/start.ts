// Runs the bundle. Compiling its core is a quarter of a small build, so V8's code for it is kept between runs, as
// Node's own compile cache does from version 22.
import { readFileSync } from "node:fs";
import { createRequire, Module } from "node:module";
import { homedir } from "node:os";
import { join } from "node:path";
import { Script } from "node:vm";
import { writeAtomically } from "../system/atomic-files.ts";
import { sha256 } from "../system/hash.ts";

/** The chunk that every command needs. The bundler fills it in. */
declare const CORE_CHUNK: string;

const SEAL_LENGTH = 64;

function cachePath(): string {
  const home = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  return join(home, "lambda-ship", "code", sha256(`${CORE_CHUNK} ${process.version}`).slice(0, 16));
}

// V8 trusts cached code without checking it. The chunk's name holds a hash of its source.
function seal(code: Buffer): string {
  return sha256(CORE_CHUNK + sha256(code));
}

/** A cache that cannot be read or written costs time only. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function loadCore(path: string): void {
  const saved = attempt(() => readFileSync(cachePath()));
  const code = saved?.subarray(SEAL_LENGTH);
  const cachedData = code && saved?.toString("latin1", 0, SEAL_LENGTH) === seal(code) ? code : undefined;
  const source = `(function (module, require, __filename) {${readFileSync(path, "utf8")}\n})`;
  const script = new Script(source, { filename: path, cachedData });
  if ((cachedData === undefined || script.cachedDataRejected) && process.argv.includes("build")) {
    // At the end of a build, V8 has compiled every function that the next one needs.
    process.once("exit", (exitCode) => {
      if (exitCode !== 0) return;
      const compiled = script.createCachedData();
      attempt(() => writeAtomically(cachePath(), Buffer.concat([Buffer.from(seal(compiled)), compiled])));
    });
  }
  const core = new Module(path);
  load.cache[path] = core;
  script.runInThisContext()(core, load, path);
  core.loaded = true;
}

const load = createRequire(__filename);
loadCore(load.resolve(`./${CORE_CHUNK}`));
load("./main.js");
