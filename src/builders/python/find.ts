import { basename, dirname, join } from "node:path";
import { ShipError } from "../../system/errors.ts";
import { listSome, quote } from "../../system/text.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import type { BuildContext } from "../builder.ts";
import { findUp, inputMissing, isFile, show } from "../shared/locations.ts";
import { blankTokens } from "../shared/tokens.ts";
import { type Dependencies, filesAt, otherManager, type PythonOptions } from "./dependencies.ts";
import { findUnpinned, type Requirement, readRequirements } from "./requirements.ts";

const USUAL_NAMES = ["requirements.txt", "pyproject.toml", "python/requirements.txt", "Pipfile"];

/** Undefined when there is nothing to install. */
export async function findDependencies(
  folder: string,
  options: PythonOptions,
  context: BuildContext,
): Promise<Dependencies | undefined> {
  const named = options.requirements && resolveTyped(folder, options.requirements);
  if (named && !isFile(named)) throw inputMissing(named, "build.requirements");
  const file = named || USUAL_NAMES.map((name) => join(folder, name)).find(isFile);
  if (file === undefined) {
    const above = findUp(folder, "requirements.txt", "uv.lock");
    if (above) {
      context.warn(
        "requirements-outside",
        `nothing is installed, as ${show(above)} is outside the source; set build.requirements, or use build: files`,
      );
    }
    return undefined;
  }
  if (/^(Pipfile|poetry\.lock)/.test(basename(file))) throw otherManager(file);
  if (/^(pyproject\.toml|uv\.lock)$/.test(basename(file))) {
    return (await import("./uv-lock.ts")).readUvProject(dirname(file), options, context);
  }
  if (options.extras) {
    throw new ShipError({
      code: "build-options",
      message: `build.extras needs a pyproject.toml, and the dependencies come from ${show(file)}`,
      fix: "remove extras, or set requirements: pyproject.toml",
    });
  }

  const { lines, files } = readRequirements(file, [dirname(file), folder, context.workspace.root]);
  const unpinned = findUnpinned(lines);
  if (unpinned.length > 0) {
    context.warn(
      "unpinned-requirement",
      `${show(file)} does not pin ${listSome(unpinned.map(quote))}, so the first build decides the version until --refresh; pin with ==, or use uv pip compile`,
    );
  }
  if (lines.every(({ kind }) => kind === "find-links")) return undefined;
  const identity = await Promise.all(lines.map((line) => identify(line, context)));
  return { identity, lock: undefined, files, folder: dirname(file), list: async () => ({ lines, uvFlags: [] }) };
}

async function identify(requirement: Requirement, context: BuildContext): Promise<unknown> {
  if ("line" in requirement) return { ...requirement, line: blankTokens(requirement.line) };
  const { location, ...rest } = requirement;
  return { ...rest, files: await filesAt(location, context).digest(isFile(location) ? dirname(location) : location) };
}
