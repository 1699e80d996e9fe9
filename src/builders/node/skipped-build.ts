// An install script such as "prepare": "npm run build" is not run. That is right unless the function needs what it makes.

import { dirname, join, posix, resolve } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import { handlerFiles } from "../../starts/handlers.ts";
import { FileTree } from "../../starts/node/code/file-tree.ts";
import { OWN_NAME, UNKNOWN } from "../../starts/node/code/paths.ts";
import { usesIn } from "../../starts/node/code/uses.ts";
import { isPath } from "../../starts/node/specifiers.ts";
import { exists, isFile } from "../../system/files/lookup.ts";
import { isWithin } from "../../system/files/paths.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import type { BundleJob } from "./bundle/job.ts";
import type { FinalEntry } from "./bundle/setup.ts";
import { readsOfSiblingOutput } from "./bundle/siblings.ts";
import { locationsOf } from "./ignored.ts";

/** A file of the user's that a bundle needs, and that is absent or ignored by git. A sibling's output has its own check. */
export function madeForBundle({ findings, own, lookups }: FinalEntry, job: BundleJob): string | undefined {
  const isOwn = (location: string): boolean => lookups.packages.split(location) === undefined;
  const checked = readsOfSiblingOutput(findings.ownFiles, job).map(([, folder, name = ""]) => join(folder, name));
  const ignored = [...findings.ownFiles, ...locationsOf(own.files)].filter(
    (location) => isIgnored(location, job.context) && !checked.some((output) => isWithin(output, location)),
  );
  const absent = [
    ...own.reads.flatMap(([kind, location]) => (kind === "name" ? location : [])),
    ...findings.missing.flatMap(({ importer, specifier }) =>
      isPath(specifier) ? resolve(dirname(importer), specifier) : [],
    ),
  ].filter((location) => !exists(location) && !lookups.checkout.disk.matches(location).some(isFile));
  return [...ignored, ...absent].find(isOwn);
}

/** The same for files that ship as they are, by its path in the zip. */
export function madeForFiles(
  files: readonly PackageFile[],
  { target }: SourcePackage,
  context: BuildContext,
): string | undefined {
  const ignored = files.find((file) => locationsOf([file]).some((location) => isIgnored(location, context)));
  if (ignored !== undefined) return ignored.path;
  const paths = files.map(({ path }) => path);
  const wanted = handlerFiles(target.handler ?? "index.handler", "nodejs");
  const start = wanted.find((path) => paths.includes(path));
  const code = paths.filter((path) => /\.[cm]?js$/.test(path));
  // Sources alone, such as TypeScript, cannot run.
  if (start === undefined && paths.some((path) => /(?<!\.d)\.[cm]?tsx?$/.test(path))) return wanted[0];

  const tree = new FileTree(files);
  const { files: reached, outward } = tree.follow(start === undefined ? code : [start]);
  const imported = outward.flatMap(({ importer, specifier }) =>
    isPath(specifier) ? posix.join(importer, "..", specifier) : [],
  );
  const opened = reached.flatMap((importer) => {
    const program = tree.programOf(importer);
    return (program ? usesIn(program).uses : []).flatMap((use) =>
      use.kind === "path" && !use.path.includes(OWN_NAME)
        ? posix.join(importer, "..", use.path.split(UNKNOWN)[0] as string)
        : [],
    );
  });
  const isAbsent = (start: string): boolean => !/^\.\/?$/.test(start) && !paths.some((path) => path.startsWith(start));
  return imported[0] ?? opened.find(isAbsent);
}

function isIgnored(location: string, { scanner }: BuildContext): boolean {
  return scanner.git.outermostIgnored(location) !== undefined;
}
