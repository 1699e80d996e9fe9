import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Architecture } from "../../../aws/lambda/runtimes.ts";
import { isWithin } from "../../../system/files/paths.ts";
import type { BuildContext } from "../../builder.ts";
import { listAll } from "../../inputs/package-files.ts";
import { type PackageJson, packageJsonIn } from "../package-json.ts";
import type { InstallInputs, InstallRequest } from "./inputs.ts";
import { PACKAGE_JSON } from "./package-folders.ts";

const IN_NODE_MODULES = /(^|\/)node_modules\//;
const INSTALLER_STATE = /(^|\/)node_modules\/(\.(bin|pnpm|bun|cache)\/|\.[^/]*$)/;
/** What node-gyp leaves beside an addon. These hold the path of the scratch folder. */
const GYP_LEFTOVERS = ["Makefile", "binding.Makefile", "config.gypi", "gyp-mac-tool", "node_gyp_bins"];
const GYP_INTERMEDIATE = /\.(target|host)\.mk$|\.Makefile$|\/(Release|Debug)\/(\.deps|obj|obj\.target|obj\.host)\//;

export function cpuOf(architecture: Architecture): string {
  return architecture === "arm64" ? "arm64" : "x64";
}

/** Leaves the packages for the target, and the folders in which the project's own scripts ran. */
export function cleanUp(
  { top, inputs, request }: { top: string; inputs: InstallInputs; request: InstallRequest },
  inCopy: (location: string) => string,
  settings: readonly string[],
  context: BuildContext,
): void {
  const remove = (location: string): void => rmSync(location, { recursive: true, force: true });
  for (const location of settings) remove(location);
  const copy = inCopy(top);
  const kept = inputs.scripts.map(({ folder }) => inCopy(folder));
  const files = listAll(copy, context, { temporary: true });
  const built = files.filter(({ path }) => path.endsWith("/build/config.gypi")).map(({ path }) => dirname(path));
  const unwanted: string[] = built.flatMap((folder) => GYP_LEFTOVERS.map((name) => join(folder, name)));
  for (const { path, kind } of files) {
    const location = join(copy, path);
    const isUnwanted = IN_NODE_MODULES.test(path)
      ? kind === "link" || INSTALLER_STATE.test(path) || (built.length > 0 && GYP_INTERMEDIATE.test(path))
      : !kept.some((folder) => isWithin(folder, location)) || /(^|\/)\.yarn(\/|rc\.yml$)/.test(path);
    if (isUnwanted) unwanted.push(path);
    else if (PACKAGE_JSON.test(path) && !runsOn(request.architecture, packageJsonIn(dirname(location)))) {
      unwanted.push(dirname(path));
    }
  }
  for (const path of unwanted) remove(join(copy, path));
}

/** Installers differ in this: a lockfile from an older npm, for one, does not record `libc`. */
function runsOn(architecture: Architecture, { os, cpu, libc }: PackageJson): boolean {
  const allows = (field: string | string[] = [], value: string): boolean => {
    const list = [field].flat();
    const named = list.filter((item) => !item.startsWith("!") && item !== "any");
    return !list.includes(`!${value}`) && (named.length === 0 || named.includes(value));
  };
  return allows(os, "linux") && allows(cpu, cpuOf(architecture)) && allows(libc, "glibc");
}
