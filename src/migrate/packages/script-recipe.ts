// Finds the sources and the builder that give the same zip as a script's effects.

import { basename, dirname, join, posix } from "node:path";
import { isDependencyOnDisk } from "../../archive/dependency-files.ts";
import { isFile, isFolder } from "../../system/files/lookup.ts";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import { listUnignored } from "../../system/git/status.ts";
import { listSource } from "./contents.ts";
import { NPM_INSTALL, type Platform, type Recipe } from "./recipe.ts";
import type { Effect } from "./script-effects.ts";

type Made = Pick<Recipe, "sources" | "build" | "layer" | "platform">;
type Of<Kind> = Extract<Effect, { kind: Kind }>;
type Copy = { from: string; to: string };

/** The file or folder that is zipped, and its path in the zip. */
interface Zipped {
  from: string;
  prefix: string;
}

const PYTHON_LAYER = /^python(\/lib\/python[\d.]+\/site-packages)?$/;

/** `target` is what an archive zips, or a zip that the script makes. Undefined if no builder does the same. */
export function recipeForEffects(all: readonly Effect[], target: string, isLayer: boolean): Made | undefined {
  const zipAt = all.findIndex((effect) => effect.kind === "zip" && effect.zip === target);
  if (zipAt === -1 && /\.(zip|jar)$/.test(target)) return undefined;
  if (zipAt !== -1 && all.slice(zipAt + 1).some(({ kind }) => kind !== "clear")) return undefined;
  const effects = zipAt === -1 ? all : all.slice(0, zipAt);
  const zipped: Zipped = (all[zipAt] as Of<"zip"> | undefined) ?? { from: target, prefix: "" };
  const only = <Kind extends Effect["kind"]>(wanted: Kind): Of<Kind>[] =>
    effects.filter((effect): effect is Of<Kind> => effect.kind === wanted);

  // Files that are deleted after they were made or copied would have to be pruned.
  const firstWork = effects.findIndex(({ kind }) => kind !== "clear");
  const isPruned = firstWork !== -1 && effects.slice(firstWork).some(({ kind }) => kind === "clear");
  const [install, second] = [...only("pip"), ...only("npm"), ...only("go")];
  if (isPruned || second || only("zip").length > 0) return undefined;

  const isCleared = only("clear").some(({ paths }) => paths.some((path) => isWithin(path, zipped.from)));
  const own = isCleared ? [] : ownFilesIn(zipped.from, effects);
  const copies = only("copy").map(({ from, to }) => ({ from, to: pathInZip(zipped, to) }));
  if (!copies.every((copy): copy is Copy => copy.to !== undefined) || (copies.length > 0 && own.length > 0)) {
    return undefined;
  }
  if (install?.kind === "go") return copies.length === 0 ? forGo(install, zipped, own) : undefined;
  const sources = own.length > 0 ? [{ from: zipped.from, to: zipped.prefix }] : copies;
  if (install === undefined) return sources.length > 0 ? { sources: sources.map(tidy) } : undefined;

  const place = pathInZip(zipped, install.into);
  if (install.kind === "npm") {
    const made = { sources: [{ from: install.into, to: "" }], build: NPM_INSTALL };
    // The node builder installs only what a lockfile pins.
    if (!install.isLocked || own.length === 0 || !own.every((path) => isWithin(install.into, path))) return undefined;
    return place === "" ? made : isLayer && place === "nodejs" ? { ...made, layer: true } : undefined;
  }
  const exported = only("export").find(({ file }) => file === install.requirements);
  const copied = only("copy").find(({ to }) => isWithin(to, install.requirements));
  const original = copied && join(copied.from, relativePath(copied.to, install.requirements));
  const requirements = exported?.project ?? original ?? install.requirements;
  // Without a source, the zip would hold the dependencies and no handler.
  if (place === "" && sources.length === 0 && !isLayer) return undefined;
  if (place === "") return forPython(sources.map(tidy), requirements, install.platform);
  const isLayerOnly = isLayer && PYTHON_LAYER.test(place ?? "") && copies.length === 0;
  const made =
    isLayerOnly && own.every((path) => path === requirements)
      ? forPython([], requirements, install.platform)
      : undefined;
  return made && { ...made, layer: true };
}

function forPython(sources: Copy[], requirements: string, platform: Platform): Made | undefined {
  const all = sources.length > 0 ? sources : [{ from: requirements, to: "" }];
  const main = all.find(({ to }) => to === "")?.from;
  if (main === undefined) return undefined;
  const path = relativePath(isFolder(main) ? main : dirname(main), requirements);
  const isFoundAnyway =
    isFolder(main) && path === basename(path) && /^(requirements\.txt|pyproject\.toml|Pipfile)$/.test(path);
  return { sources: all, build: isFoundAnyway ? "python" : { use: "python", requirements: path }, platform };
}

function forGo({ main, binary, tags, ldflags }: Of<"go">, zipped: Zipped, own: readonly string[]): Made | undefined {
  const output = binary === zipped.from ? zipped.prefix || basename(binary) : pathInZip(zipped, binary);
  const hasAssets = own.some((path) => path !== binary && !/(\.go|[/\\]go\.(mod|sum))$/.test(path));
  if (output === undefined || hasAssets) return undefined;
  const options = {
    ...(output !== "bootstrap" && { output }),
    ...(tags.length > 0 && { tags }),
    ...(ldflags !== undefined && !/^(-[sw] ?)*$/.test(ldflags) && { ldflags }),
  };
  return {
    sources: [{ from: main, to: "" }],
    build: Object.keys(options).length > 0 ? { use: "go", ...options } : "go",
  };
}

function pathInZip({ from, prefix }: Zipped, path: string): string | undefined {
  return isWithin(from, path) ? posix.join(prefix, relativePath(from, path)).replace(/^\.$/, "") : undefined;
}

/** A file at the top of the zip keeps its name without being told. */
function tidy({ from, to }: Copy): Copy {
  return { from, to: isFile(from) && to === basename(from) ? "" : to };
}

/** The files that are the user's, and that no earlier run of the script left there. */
function ownFilesIn(path: string, effects: readonly Effect[]): string[] {
  if (!isFolder(path) && !isFile(path)) return [];
  const onDisk = isFile(path) ? [path] : listSource({ from: path, to: "" }, []).files.map((name) => join(path, name));
  const statuses = listUnignored(path) ?? new Map(onDisk.map((location) => [location, "unknown"]));
  const isLeftBy = (location: string, effect: Effect): boolean => {
    if (effect.kind === "copy")
      return isWithin(effect.to, location) && isFile(join(effect.from, relativePath(effect.to, location)));
    if (effect.kind === "go" || effect.kind === "export")
      return location === (effect.kind === "go" ? effect.binary : effect.file);
    return (
      "into" in effect && isWithin(effect.into, location) && isInstalled(location, relativePath(effect.into, location))
    );
  };
  // A file counts the same before and after its first commit.
  return [...statuses]
    .filter(([location, status]) => status === "tracked" || !effects.some((effect) => isLeftBy(location, effect)))
    .map(([location]) => location);
}

function isInstalled(location: string, path: string): boolean {
  return /(^|\/)__pycache__\/|^bin\/|^[^/]+\.dist-info\//.test(path) || isDependencyOnDisk(location, path);
}
