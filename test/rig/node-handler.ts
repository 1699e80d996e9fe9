import { join } from "node:path";
import { hasRig, rigDir } from "./environment.ts";
import { succeed } from "./process.ts";
import { unzip } from "./zip.ts";

const CALL = `
const { existsSync, writeSync } = require("node:fs");
const load = existsSync("index.js") ? async () => require("./index.js") : () => import("./index.mjs");
load().then(({ handler }) => handler({})).then((result) => {
  writeSync(1, "\\n" + JSON.stringify(result));
  process.exit();
});`;

/** What `index.handler` returns from the unzipped artifact, on Node 22 with Lambda's flags. `before` runs first. */
export async function callHandler(zip, { before = "", env = {} } = {}) {
  const node = hasRig ? [join(rigDir, "tools/node22/env/bin/node"), "--no-experimental-require-module"] : ["node"];
  const cwd = await unzip(zip);
  // Code given with -e makes `require` and `module` global, which a handler must not count on.
  const output = await succeed("sh", ["-c", 'cat > call.cjs && exec "$@" call.cjs', "sh", ...node], {
    cwd,
    env,
    input: before + CALL,
  });
  return JSON.parse(output.slice(output.lastIndexOf("\n")));
}
