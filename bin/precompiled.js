// Compiling our own code is a fifth of a small build's time, so the bundler saves V8's bytecode beside it.
const { existsSync, readFileSync } = require("node:fs");
const Module = require("node:module");
const { join } = require("node:path");
const { Script } = require("node:vm");

const dist = join(__dirname, "../dist");
/** Bytecode fits only the Node that made it. */
const bytecode = join(dist, `bytecode-${process.version}-${process.platform}-${process.arch}`);

function compile(name, cachedData) {
  const filename = join(dist, name);
  return new Script(Module.wrap(readFileSync(filename, "utf8")), { filename, cachedData });
}

/** As `require`, for a file of dist/ and for those that it requires. */
function load(name) {
  const filename = join(dist, name);
  if (filename in require.cache || !existsSync(join(bytecode, name))) return require(filename);
  const loaded = Object.assign(new Module(filename), { filename, loaded: true });
  require.cache[filename] = loaded;
  const plain = Module.createRequire(filename);
  const requireOther = Object.assign((id) => (id.startsWith("./") ? load(id) : plain(id)), plain);
  const run = compile(name, readFileSync(join(bytecode, name))).runInThisContext();
  run(loaded.exports, requireOther, loaded, filename, dist);
  return loaded.exports;
}

module.exports = { bytecode, compile, load };
