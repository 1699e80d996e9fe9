import { join } from "node:path";
import { isFolder } from "../../system/files/lookup.ts";
import { ancestors, isWithin } from "../../system/files/paths.ts";
import type { InputPaths } from "../input-paths.ts";
import type { Read } from "../trace.ts";
import { LOCKFILE_NAMES } from "./lockfiles/lockfile.ts";

const PROJECT_FILES = ["package.json", "tsconfig.json", "jsconfig.json"];
const INSTALL_FILES = [...LOCKFILE_NAMES, "package.json", "pnpm-workspace.yaml", ".npmrc", ".yarnrc"];

/** Adds the places where an edit would change the answer to `read`. `top` is the repository's root. */
export function addPathsOfRead(paths: InputPaths, [kind, location = ""]: Read, top: string): void {
  if (kind === "file" || kind === "name") {
    paths.addFile(location);
  } else if (kind === "glob" || kind === "sibling" || kind === "loaded") {
    if (isFolder(location)) paths.addTree(location, ["node_modules"]);
    else paths.addFile(location);
  } else if (kind === "install" || kind === "bundled" || kind === "shipped") {
    for (const name of INSTALL_FILES) paths.addFile(join(location, name));
  } else {
    for (const folder of ancestors(location)) {
      if (folder === location || isWithin(top, folder))
        for (const name of PROJECT_FILES) paths.addFile(join(folder, name));
    }
  }
}
