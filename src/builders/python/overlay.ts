import type { PackageFile } from "../../archive/package-file.ts";
import { isInEveryPython } from "../../starts/python/runtime-modules.ts";
import { ShipError } from "../../system/errors.ts";
import { listSome, quote } from "../../system/text.ts";
import type { BuildContext } from "../builder.ts";
import { digestOf } from "../inputs/package-files.ts";
import { nameOf } from "./requirements/specifier.ts";

const METADATA = /^(?:python\/)?([^/-]+)-([^/-]+?)(?:-py[^/]*)?\.(?:dist|egg)-info(?=\/|$)/;
const CODE = /\.(py|so)$/;
/** Careless wheels put these at the top, where the function has its own. */
const NEVER_IMPORTED = /^(python\/)?((tests?|docs?|examples?|scripts|benchmarks?)\/|(__init__|conftest|setup)\.py$)/;

/** The function's own files over those of its dependencies. Refuses own files that are an older install. */
export async function overlay(
  own: readonly PackageFile[],
  dependencies: readonly PackageFile[],
  context: BuildContext,
): Promise<PackageFile[]> {
  const installed = withoutBackports(dependencies);
  const ownByPath = new Map(own.map((file) => [file.path, file]));
  const replaced: string[] = [];
  for (const file of installed) {
    const other = ownByPath.get(file.path);
    if (
      other &&
      (await digestOf([other], context)) !== (await digestOf([{ ...file, executable: other.executable }], context))
    ) {
      replaced.push(file.path);
    }
  }

  const versions = new Map(metadataIn(installed).map(({ name, version }) => [name, version]));
  const outdated = metadataIn(own).filter(({ name, version }) => (versions.get(name) ?? version) !== version);
  const code = replaced.filter((path) => CODE.test(path) && !NEVER_IMPORTED.test(path));
  if (outdated.length > 0 || (code.length > 0 && !context.allows("dependency-replaced"))) {
    const tops = code.map((path) => /^(python\/)?[^/]+/.exec(path)?.[0] as string);
    const leftovers = [...new Set([...tops, ...outdated.map(({ folder }) => folder)])];
    throw new ShipError({
      code: "dependency-leftovers",
      message: `the source holds another copy of a dependency, which would ship in its place: ${listSome(leftovers.map(quote), 8)}`,
      fix: "delete what pip install -t left there, or exclude it; if you patch a dependency this way, list dependency-replaced under allow",
    });
  }
  if (replaced.length > 0) {
    context.warn(
      "dependency-replaced",
      `its own files replace those of a dependency: ${listSome(replaced.map(quote))}`,
    );
  }
  return [...own, ...installed.filter(({ path }) => !ownByPath.has(path))];
}

/**
 * In a virtual environment the standard library wins over an old backport, such as `dataclasses`. On Lambda the zip
 * comes first. A module that only some versions have, such as `cgi`, may well be needed.
 */
function withoutBackports(files: readonly PackageFile[]): PackageFile[] {
  const hiding = files.flatMap(({ path }) => {
    const [, top, name = ""] = /^((?:python\/)?(\w+)(?:\.py$|\/(?=__init__\.py$)))/.exec(path) ?? [];
    return top !== undefined && isInEveryPython(name) ? top : [];
  });
  return files.filter(({ path }) => !hiding.some((top) => (top.endsWith("/") ? path.startsWith(top) : path === top)));
}

function metadataIn(files: readonly PackageFile[]): { folder: string; name: string; version: string }[] {
  return files.flatMap(({ path }) => {
    const [folder, name = "", version = ""] = METADATA.exec(path) ?? [];
    return folder ? [{ folder, name: nameOf(name), version }] : [];
  });
}
