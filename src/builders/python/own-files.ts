import { basename, dirname, join, sep } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import { compilePatterns, literalPattern } from "../../archive/patterns.ts";
import { isFile, isFolder } from "../../system/files/lookup.ts";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { scanSources } from "../files/build.ts";
import type { MainSource } from "../inputs/main-source.ts";
import { readText, textOf } from "../inputs/text-files.ts";
import { placeInLayer } from "../layer.ts";
import { withoutTokens } from "../secrets/index-tokens.ts";
import { holdsCredential } from "./credentials.ts";
import type { Request } from "./dependencies.ts";
import { pathsIn } from "./inputs.ts";
import { localStateIn } from "./local-state.ts";
import { nameOf } from "./requirements/specifier.ts";

/** The installers' files: they may hold tokens, and an edit to one need not change the function. */
const SETTINGS = ["/requirements*.txt", "/pyproject.toml", "/uv.lock", "/uv.toml", "/pip.conf", "/.python-version"];

/** Installers' files that this build does not read. They ship like any other, unless they hold a credential. */
const OTHER_SETTINGS =
  /(^|\/)(requirements\/[^/]+|[^/]*(requirements|constraints)[^/]*\.(in|txt)|Pipfile(\.lock)?|pdm\.lock|(pylock.*|poetry|\.?pdm|uv)\.toml|pip\.(conf|ini))$/;

/** The files of the package's sources that go into the zip. */
export function scanOwnFiles(
  pkg: SourcePackage,
  { folder, file }: MainSource,
  request: Request | undefined,
  context: BuildContext,
): PackageFile[] {
  const read = request?.dependencies.files ?? [];
  const patternOf = (location: string): string => literalPattern(relativePath(folder, location));
  const installedFrom = [...(request?.inputs.archives ?? [])].flatMap((location) => archivesAt(location, folder));
  const exclude = [
    ...localStateIn(folder),
    ...SETTINGS,
    ...[...read, ...installedFrom].filter((location) => isWithin(folder, location)).map(patternOf),
    ...pkg.exclude,
  ];
  // A layer's source may be the requirements file alone, which no exclude pattern applies to.
  const sources = pkg.sources.filter((source) => !("from" in source && file && read.includes(source.from)));
  const verdict = compilePatterns(pkg.exclude);
  const isBroughtBack = (path: string): boolean =>
    verdict(path) === false || verdict(path.replace(/(\.egg-info\/).*/, "$1")) === false;
  const files = scanSources({ ...pkg, sources, exclude }, context)
    .map(withoutTokens)
    .filter((each) => !(isOwnEggInfo(each) || isSettingsWithCredential(each)) || isBroughtBack(each.path));
  return placeInLayer(files, pkg.target, "python");
}

/** A folder of wheels as a whole, unless it is the source or holds code too. */
function archivesAt(location: string, source: string): string[] {
  if (!isFolder(location) || !isWithin(source, location)) return [location];
  const paths = pathsIn(location, { isDeep: location !== source });
  if (location !== source && !paths.some((path) => path.endsWith(".py"))) return [location];
  return paths.filter((path) => /\.(whl|tar\.gz)$/.test(path)).map((path) => join(location, path));
}

function isSettingsWithCredential(file: PackageFile): boolean {
  return file.kind === "file" && OTHER_SETTINGS.test(file.path) && holdsCredential(textOf(file));
}

/** `pip install -e` leaves a project's metadata in its folder or in `src`. Any other `.egg-info` is vendored. */
function isOwnEggInfo({ path, content }: PackageFile): boolean {
  if (content instanceof Uint8Array || !path.includes(".egg-info/")) return false;
  const eggInfo = content.location.slice(0, content.location.lastIndexOf(`.egg-info${sep}`));
  const name = nameOf(basename(eggInfo));
  const declaresIt = (file: string): boolean =>
    isFile(file) &&
    [...readText(file).matchAll(/\bname\s*[=:]\s*["']?([\w.-]+)/gi)].some(([, found = ""]) => nameOf(found) === name);
  return [dirname(eggInfo), dirname(dirname(eggInfo))].some(
    (folder, level) =>
      ["pyproject.toml", "setup.cfg", "setup.py"].some((file) => declaresIt(join(folder, file))) ||
      // setup.py may compute the name. An installed copy has its version after a dash.
      (level === 0 && isFile(join(folder, "setup.py")) && !basename(eggInfo).includes("-")),
  );
}
