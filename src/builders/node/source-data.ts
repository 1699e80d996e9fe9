import { dirname, join } from "node:path";
import { ruleFor } from "../../archive/left-out.ts";
import { readBytes } from "../../archive/reads/disk.ts";
import { GitIgnores } from "../../archive/scan/gitignores.ts";
import { isFile } from "../../system/files/lookup.ts";
import { ancestors, isWithin } from "../../system/files/paths.ts";
import type { BuildContext } from "../builder.ts";
import { compileKeptIgnored } from "../ignored/rules.ts";
import type { NodeCheckout } from "./checkout.ts";
import type { InstallRequest } from "./install/inputs.ts";

export const SCRIPT = /\.[cm]?js$/;
const NOT_FOR_RUN_TIME =
  /^(\.|node_modules$|(tests?|specs?|__\w+__|coverage)$|(readme|changelog|contributing|licen[cs]e)\b|(docker|make)file|(package(-lock)?|npm-shrinkwrap|[jt]sconfig.*)\.json$|pnpm-.*\.yaml$)|\.(test|spec|stories)\.|\.([cm]?tsx?|jsx|map|tsbuildinfo|lockb?|tf|tf\.json|hcl|log|zip)$/i;
const NOT_AT_THE_TOP = /^docs?$|\.(md|[cm]?js)$/i;

/**
 * The paths of the files in a function's source that a library could open at run time: data, and scripts in folders of
 * which nothing is `bundled`. Docs, tests, other projects and what a .gitignore ignores do not count.
 */
export function looseFilesIn(
  request: InstallRequest,
  bundled: readonly string[],
  checkout: NodeCheckout,
  context: BuildContext,
): string[] {
  return listSource(request, checkout, context).files.filter((path) => {
    const location = join(request.source, path);
    return SCRIPT.test(path) ? !bundled.some((each) => isWithin(dirname(location), each)) : !bundled.includes(location);
  });
}

/** `ignored` are the outermost of what was passed over for that. It opens no file, as every build asks its reads again. */
export function listSource(
  { source, exclude = [] }: InstallRequest,
  checkout: NodeCheckout,
  { scanner, workspace }: BuildContext,
): { files: string[]; ignored: string[] } {
  return checkout.onDisk(["loose", source, ...exclude], () => {
    const others = checkout.once(["sources"], () => {
      const sources = workspace.withStack(null).packages.flatMap((pkg) => (pkg.kind === "source" ? pkg.sources : []));
      return new Set(sources.flatMap((each) => ("from" in each ? each.from : [])));
    });
    const found = { files: [] as string[], ignored: [] as string[] };
    const isKept = compileKeptIgnored(exclude);
    let isIgnored: ((path: string) => boolean) | undefined;
    const visit = (folder: string, prefix: string): void => {
      const entries = checkout.disk.list(folder);
      const has = (wanted: string): boolean => entries.some(({ name }) => name === wanted);
      if (prefix !== "" && (others.has(folder) || has("package.json"))) return;
      if (prefix !== "" && has(".gitignore")) readBytes(join(folder, ".gitignore"));
      for (const entry of entries) {
        const [location, isFolder] = [join(folder, entry.name), entry.isDirectory()];
        const path = prefix + entry.name + (isFolder ? "/" : "");
        if (NOT_FOR_RUN_TIME.test(entry.name) || (prefix === "" && NOT_AT_THE_TOP.test(entry.name))) continue;
        if (ruleFor(entry.name, prefix + entry.name, isFolder) || scanner.ownFiles.includes(location)) continue;
        isIgnored ??= ignoredWithin(source, checkout.repository);
        if (isIgnored(path) && !isKept(path, path)) found.ignored.push(path);
        else if (isFolder) visit(location, path);
        else found.files.push(path);
      }
    };
    visit(source, "");
    return { files: found.files.sort(), ignored: found.ignored.sort() };
  });
}

/** The test for paths within `folder`, of which folders end in `/`. The .gitignore files in and above it are logged. */
export function ignoredWithin(folder: string, repository: string): (path: string) => boolean {
  for (const above of [...ancestors(folder)].filter((each) => each === folder || isWithin(repository, each)))
    if (isFile(join(above, ".gitignore"))) readBytes(join(above, ".gitignore"));
  return new GitIgnores(repository).within(folder);
}
