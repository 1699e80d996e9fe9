import { basename, dirname, join } from "node:path";
import { namesIn } from "../../archive/reads/disk.ts";
import { ShipError } from "../../system/errors.ts";
import { inputMissing, isFile, show } from "../../system/files/lookup.ts";
import { listSome, quote } from "../../system/text.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import type { MainSource } from "../inputs/main-source.ts";
import { type Consumer, type Dependencies, LOCKFILES } from "./dependencies.ts";
import { readRequirements } from "./requirements/file.ts";
import { findUnpinned, isPackage } from "./requirements/requirement.ts";

const PROJECT_FILE = /^(pyproject\.toml|Pipfile(\.lock)?|(uv|poetry|pdm)\.lock|pylock(\.[^.]+)?\.toml)$/;
/** Files that list dependencies, and are not read unless they are named. */
const OTHER_LISTS = /^(pylock\.[^.]+\.toml|requirements\.(in|lock)|pixi\.lock|conda-lock\.yml)$/;

/** Undefined when the source lists no dependencies. */
export async function findDependencies(source: MainSource, consumer: Consumer): Promise<Dependencies | undefined> {
  const { folder } = source;
  const named = namedFile(source, consumer);
  if (named && !PROJECT_FILE.test(basename(named))) return readRequirementsFile(named, folder, consumer);
  const names = namesIn(folder);
  const lockfiles = LOCKFILES.filter((name) => names.includes(name)).map((name) => join(folder, name));
  if (!named && isFile(join(folder, "requirements.txt"))) {
    return readRequirementsFile(join(folder, "requirements.txt"), folder, consumer, lockfiles);
  }
  if (named || lockfiles.length > 0 || names.some((name) => name === "pyproject.toml" || name === "Pipfile")) {
    const { readProject } = await import("./lockfiles/project.ts");
    const dependencies = await readProject(named ?? join(folder, "pyproject.toml"), consumer);
    if (dependencies || named) return dependencies;
  }
  const inLayer = join(folder, "python/requirements.txt");
  if (isFile(inLayer)) return readRequirementsFile(inLayer, folder, consumer);
  const other = names.find((name) => OTHER_LISTS.test(name));
  if (other) {
    throw new ShipError({
      code: "lockfile-unsupported",
      message: `${show(join(folder, other))} lists dependencies, and the python builder does not read it by itself`,
      fix: /^(pixi|conda)/.test(other)
        ? "export a requirements.txt from it, or use build: files to install nothing"
        : `set build.requirements to ${other}, or use build: files to install nothing`,
    });
  }
  refuseSelection(consumer, `${show(folder)} has none`);
  return undefined;
}

/** A source that is one such file stands for its dependencies. */
function namedFile({ folder, file }: MainSource, { options }: Consumer): string | undefined {
  if (options.requirements === undefined) {
    const name = basename(file ?? "");
    return PROJECT_FILE.test(name) || /requirements.*\.txt$/.test(name) ? file : undefined;
  }
  const named = resolveTyped(folder, options.requirements);
  if (!isFile(named)) throw inputMissing(named, "build.requirements");
  return named;
}

async function readRequirementsFile(
  file: string,
  source: string,
  consumer: Consumer,
  lockfiles: readonly string[] = [],
): Promise<Dependencies> {
  const { context } = consumer;
  refuseSelection(consumer, `the dependencies come from ${show(file)}`);
  const { lines, files } = readRequirements(file, [dirname(file), source, context.workspace.root]);
  for (const lockfile of lockfiles)
    (await import("./lockfiles/exported.ts")).requireSameVersions(file, lines, lockfile);
  const unpinned = findUnpinned(lines);
  if (unpinned.length > 0) {
    context.warn(
      "unpinned-requirement",
      `${show(file)} does not pin ${listSome(unpinned.map(quote))}, so the store pins what the first build chooses, until --refresh; pin with ==, or use uv pip compile`,
    );
  }
  return {
    origin: "requirements",
    files,
    folder: dirname(file),
    isEmpty: !lines.some(
      (line) => isPackage(line) || (line.kind === "option" && line.line.startsWith("--requirement ")),
    ),
    buildIndexes: [],
    addTo: (inputs) => {
      for (const line of lines) inputs.addRequirement(line);
    },
    batches: async () => [{ lines, indexes: [] }],
  };
}

function refuseSelection({ options }: Consumer, reason: string): void {
  const option = (["extras", "groups"] as const).find((name) => options[name]?.length);
  if (option === undefined) return;
  throw new ShipError({
    code: "build-options",
    message: `build.${option} needs a project with a lockfile, and ${reason}`,
    fix: `remove ${option}, or name the project's pyproject.toml in build.requirements`,
  });
}
