// Copies the running Node, its npm and its licence into the self-contained archive.
import { cpSync, existsSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";

const OFFICIAL_BUILD = "Run this with a build from nodejs.org, as nvm, fnm and actions/setup-node install.";
const prefix = dirname(dirname(process.execPath));

/** Throws unless this Node would run on another machine, and has all that the archive needs. */
export function findNodeParts() {
  if (!["linux", "darwin"].includes(process.platform))
    throw new Error("The archive is for Linux and macOS. Here, npm pack makes the npm tarball.");
  const { variables } = process.config;
  const isShared = (name) => name.startsWith("node_shared") && String(variables[name]) === "true";
  if (Object.keys(variables).some(isShared) || variables.icu_gyp_path?.includes("system"))
    throw new Error(`${process.execPath} needs shared libraries that other machines lack. ${OFFICIAL_BUILD}`);
  return {
    licence: find("licence", ["LICENSE", "share/doc/node/LICENSE", "share/doc/nodejs/LICENSE"]),
    npm: find("npm", ["lib/node_modules/npm"]),
  };
}

export function copyNode({ licence, npm }, folder) {
  cpSync(process.execPath, join(folder, "bin/node"));
  cpSync(licence, join(folder, "LICENSE"), { dereference: true });
  // npmrc holds this machine's settings.
  const filter = (path) => !["docs", "man", "npmrc", ".npmrc"].includes(relative(npm, path));
  cpSync(npm, join(folder, "lib/node_modules/npm"), { recursive: true, dereference: true, filter });
  for (const name of ["npm", "npx"])
    symlinkSync(`../lib/node_modules/npm/bin/${name}-cli.js`, join(folder, "bin", name));
}

function find(what, paths) {
  const found = paths.map((path) => join(prefix, path)).find(existsSync);
  if (found === undefined) throw new Error(`The Node in ${prefix} has no ${what}. ${OFFICIAL_BUILD}`);
  return found;
}
