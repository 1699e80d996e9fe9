import { basename, dirname, join, resolve } from "node:path";
import { ruleFor } from "../../../archive/left-out.ts";
import type { PackageFile } from "../../../archive/package-file.ts";
import { compileKept, compilePatterns } from "../../../archive/patterns.ts";
import { OWN_NAME, UNKNOWN, withPlaceholders } from "../../../starts/node/code/paths.ts";
import type { RuntimeUse } from "../../../starts/node/code/uses.ts";
import { commonFolder, exists, isFile, isFolder } from "../../../system/files/lookup.ts";
import { isWithin, relativePath } from "../../../system/files/paths.ts";
import { isClutter } from "../../ignored/rules.ts";
import { reportLeftOut } from "../../secrets/left-out.ts";
import type { NodeCheckout, NodeRead } from "../checkout.ts";
import { NOT_COMPILED, scanLoaded } from "../siblings.ts";
import type { BundleJob } from "./job.ts";
import type { BundledEntry } from "./setup.ts";

/** One of the user's files that their code reaches by its path. */
export interface LoadedFile {
  /** Where the code looks for it: `worker.js`, where the source may be `worker.ts`. */
  wanted: string;
  source: string;
  file: PackageFile;
  isCode: boolean;
}

type PathUse = Extract<RuntimeUse, { kind: "path" }>;

const CODE = /(?<!\.d)\.[cm]?[jt]sx?$/;

export function asJavaScript(name: string): string {
  return name.replace(/\.([cm]?)[jt]sx?$/, ".$1js");
}

/** Adds what it looks at to `reads`. Nothing outside the repository is shipped. */
export function findTargets(
  use: PathUse,
  importer: string,
  reads: NodeRead[],
  outcome: BundledEntry,
  job: BundleJob,
): LoadedFile[] {
  if (use.path === OWN_NAME && importer === outcome.entry) return [];
  const written = use.path.replace(OWN_NAME, asJavaScript(basename(importer)));
  const isTemplate =
    withPlaceholders(written) !== written && !exists(resolve(dirname(importer), written.split(UNKNOWN)[0] as string));
  const path = isTemplate ? withPlaceholders(written) : written;
  const fixed = path.includes(UNKNOWN) ? path.slice(0, path.indexOf(UNKNOWN)).replace(/[^/]*$/, "") : path;
  const location = resolve(dirname(importer), fixed);
  const { packages, checkout } = outcome.lookups;
  if (!mayBeInRepository(packages.placeOf(location), checkout)) return [];
  reads.push(["name", location]);
  const isAllowed = (source: string): boolean => mayShip(source, packages.placeOf(source), job);
  if (isFolder(location)) {
    // Around the code is the whole project, and above the source are other projects.
    const isAround = isWithin(location, importer);
    if (isAround && !isWithin(job.request.source, packages.placeOf(location)) && location !== dirname(importer))
      return [];
    reads.push(["loaded", location]);
    return inFolder(location, path.slice(fixed.length), use.as, isAround, job).filter(({ source }) =>
      isAllowed(source),
    );
  }

  // An import may leave the ending out, and a path to JavaScript may have TypeScript as its source.
  const mayDiffer = use.as === "code" || (use.as === "either" && CODE.test(location));
  const source = [location, ...(mayDiffer ? checkout.disk.matches(location) : [])].find(isFile);
  if (source === undefined || fixed !== path || !isAllowed(source)) return [];
  reads.push(["loaded", source]);
  const wanted = source === location || CODE.test(location) ? location : asJavaScript(source);
  const isCode = use.as !== "data" && CODE.test(source);
  return scanLoaded(source, job.context).files.map((file) => ({ wanted, source, file, isCode }));
}

/** An export of a commit does not show where it ends, so there all counts that is not in another top folder of the disk. */
function mayBeInRepository(place: string, { disk, repository }: NodeCheckout): boolean {
  if (isWithin(repository, place)) return true;
  const common = commonFolder(repository, [place]);
  return disk.gitRoot === undefined && dirname(common) !== common;
}

/** `pattern` is the rest of a path that is completed at run time, or empty for the whole folder. */
function inFolder(
  folder: string,
  pattern: string,
  as: PathUse["as"],
  isAround: boolean,
  { context }: BundleJob,
): LoadedFile[] {
  const literals = pattern.split(UNKNOWN).map((literal) => literal.replace(/[^\w]/g, "\\$&"));
  const ending = as === "code" ? String.raw`(\.\w+|/index\.\w+)?` : "(/.*)?";
  const fits = new RegExp(`^${pattern ? literals.join(as === "code" && isAround ? "[^/]*" : ".*") + ending : ".*"}$`);
  const { files, leftOut } = scanLoaded(folder, context);
  if (!isAround) reportLeftOut(leftOut, context);
  return files.flatMap((file): LoadedFile[] => {
    const source = join(folder, file.path);
    const isCode = CODE.test(file.path);
    if (as === "code" && isCode) {
      const name = fits.test(asJavaScript(file.path)) ? asJavaScript(file.path) : file.path;
      return fits.test(name) && !NOT_COMPILED.test(name) ? [{ wanted: join(folder, name), source, file, isCode }] : [];
    }
    const isData =
      as === "code" ? /\.(json|node)$/.test(file.path) : !isAround || !/\.([cm]?[jt]sx?|tf)$/.test(file.path);
    return isData && fits.test(file.path) ? [{ wanted: source, source, file, isCode: false }] : [];
  });
}

/** As if the file were among the package's sources: `exclude` and the list of what no zip gets apply. */
function mayShip(location: string, place: string, { pkg, request, context }: BundleJob): boolean {
  const path = relativePath(isWithin(request.source, place) ? request.source : context.workspace.root, place);
  if (compilePatterns(pkg.exclude)(path)) return false;
  if ([...context.workspace.ownFiles(), ...context.workspace.varFiles()].includes(place)) return false;
  if (isClutter(path) && context.scanner.git.outermostIgnored(place) !== undefined) return false;
  const reason = ruleFor(basename(path), path, false)?.reason;
  if (reason === undefined || compileKept(pkg.exclude)(path)) return true;
  if (reason === "env" || reason === "credential") reportLeftOut([{ location, path, reason }], context);
  return false;
}
