import { dirname, join, resolve } from "node:path";
import { ShipError } from "../../../system/errors.ts";
import { exists, findUp, inputMissing, isFile, isFolder, show } from "../../../system/files/lookup.ts";
import { runTool } from "../../tools/run.ts";
import type { Batch, Consumer, Dependencies } from "../dependencies.ts";
import { uvVariables } from "../install/environment.ts";
import { platformOf } from "../platform.ts";
import { IS_REMOTE, readRequirements } from "../requirements/file.ts";
import { holds } from "../requirements/markers.ts";
import type { Index, Requirement } from "../requirements/requirement.ts";
import { nameOf, parseDeclared } from "../requirements/specifier.ts";
import { urlOf } from "../settings/settings.ts";
import { batchesOf, isPypi, type Locked } from "./locked.ts";
import { choose, extrasOf, readPyproject, readToml } from "./pyproject.ts";
import { lockAgain, lockfileStale, requirePlatform, requirePython } from "./stale.ts";
import { type Edge, folderOf, type UvLock, type UvPackage, type UvProject } from "./uv-files.ts";
import { requireFresh } from "./uv-fresh.ts";

const COMMAND = "uv lock";

/** The uv.lock above `folder`, if the project there is a member of its workspace. */
export function workspaceLockOf(folder: string): string | undefined {
  const file = findUp(folder, "uv.lock");
  return file && memberAt(folder, file, readToml<UvLock>(file)) ? file : undefined;
}

/** The dependencies of the project in `folder`. */
export function readUvLock(file: string, folder: string, consumer: Consumer): Dependencies {
  const { options, target } = consumer;
  const root = dirname(file);
  const projectFile = join(folder, "pyproject.toml");
  if (!isFile(projectFile)) throw inputMissing(projectFile, show(file));
  const pyproject: UvProject = readPyproject(folder);
  const lock = readToml<UvLock>(file);
  const project = memberAt(folder, file, lock);
  if (project === undefined && pyproject.project)
    throw lockfileStale(file, "does not have this project", lockAgain(COMMAND));
  if (project === undefined) {
    throw new ShipError({
      code: "build-options",
      message: `${show(projectFile)} is the root of a uv workspace, and no project itself`,
      fix: "name a member's pyproject.toml in build.requirements, or use build: files to install nothing",
    });
  }
  const extras = choose("extras", options.extras, extrasOf(pyproject), projectFile);
  const known = Object.keys({
    ...pyproject["dependency-groups"],
    ...(pyproject.tool?.uv?.["dev-dependencies"] && { dev: [] }),
  });
  const groups = choose("groups", options.groups, known, projectFile);
  const edges = [...edgesOf(project, extras), ...groups.flatMap((group) => project["dev-dependencies"]?.[group] ?? [])];
  const reached = closureOf(edges, lock.package ?? []);
  const needed = (lock.package ?? []).filter((entry) => entry !== project && reached.has(entry));

  const platform = platformOf(target);
  requireFresh(
    { file, lock, platform },
    new Map([...reached, [project, [...extras, ...(reached.get(project) ?? [])]]]),
    project,
    groups,
  );
  if (needed.length > 0) {
    requirePython(file, lock["requires-python"], platform, COMMAND);
    requirePlatform(file, lock["supported-markers"], platform, COMMAND);
  }

  const indexesOf = ({ source: { registry } = {} }: UvPackage): Index[] => {
    if (registry === undefined || isPypi(registry)) return [];
    const isFlat = IS_REMOTE.test(registry)
      ? /\.html?$/.test(registry)
      : !isSimpleIndex(resolve(root, registry), needed);
    return [{ url: urlOf(registry, root), flat: isFlat }];
  };
  const batches = async (): Promise<Batch[]> => {
    const selection = [...extras.map((extra) => `--extra=${extra}`), ...groups.map((group) => `--group=${group}`)];
    const lines = await exportLines(file, [`--package=${project.name}`, ...selection], consumer);
    return batchesOf(
      lines.flatMap((requirement): Locked[] => {
        const text = "line" in requirement ? requirement.line : "suffix" in requirement ? requirement.suffix : "";
        const { name, range, marker } = parseDeclared(text.replace(/\s--hash.*/, ""));
        const entries = needed.filter((entry) => entry.name === name && `==${entry.version}` === range);
        const indexes = entries.flatMap(indexesOf);
        return holds(marker, platform) ? [{ name, requirement, indexes }] : [];
      }),
    );
  };
  return {
    origin: "uv.lock",
    files: [projectFile, file],
    folder,
    isEmpty: needed.length === 0,
    buildIndexes: [],
    addTo: (inputs) => {
      inputs.addValue([
        lock.version,
        lock.conflicts,
        extras,
        groups,
        edges,
        project["optional-dependencies"],
        needed.map(withoutNotes),
      ]);
      for (const entry of needed) {
        const path = entry.source?.editable ?? entry.source?.directory ?? entry.source?.path;
        if (path && !exists(resolve(root, path))) throw inputMissing(resolve(root, path), show(file));
        if (path) inputs.addPath(resolve(root, path));
      }
      const local = needed.flatMap(indexesOf).filter(({ url }) => url.startsWith("file:"));
      for (const index of new Map(local.map((each) => [each.url, each])).values()) inputs.addIndex(index);
    },
    batches,
  };
}

function memberAt(folder: string, file: string, lock: Partial<UvLock>): UvPackage | undefined {
  return lock.package?.find(
    ({ source }) => !source?.directory && resolve(dirname(file), folderOf(source) ?? "-") === folder,
  );
}

function isSimpleIndex(folder: string, packages: readonly UvPackage[]): boolean {
  return packages.some(({ name }) => isFolder(join(folder, name)));
}

/** Less what only `uv lock` and a project's own development need. */
function withoutNotes({ metadata: _, "dev-dependencies": __, ...entry }: UvPackage): unknown {
  return entry;
}

function edgesOf(entry: UvPackage, extras: readonly string[]): Edge[] {
  return [...(entry.dependencies ?? []), ...extras.flatMap((extra) => entry["optional-dependencies"]?.[extra] ?? [])];
}

/** Whatever `edges` can lead to on any platform, each with the extras that are asked of it. */
function closureOf(edges: readonly Edge[], locked: readonly UvPackage[]): Map<UvPackage, string[]> {
  const reached = new Map<UvPackage, string[]>();
  const pending = new Set(edges);
  for (const { name, extra = [] } of pending) {
    for (const entry of locked.filter((candidate) => candidate.name === name)) {
      reached.set(entry, [...(reached.get(entry) ?? []), ...extra.map(nameOf)]);
      for (const edge of edgesOf(entry, extra)) pending.add(edge);
    }
  }
  return reached;
}

async function exportLines(file: string, selection: string[], { options, context }: Consumer): Promise<Requirement[]> {
  const exported = join(context.scratchFolder(), "requirements.txt");
  const form = ["--frozen", "--no-default-groups", "--no-editable", "--no-emit-project", "--quiet"];
  await runTool({
    command: "uv",
    args: ["export", ...selection, ...form, "--output-file", exported],
    cwd: dirname(file),
    env: uvVariables(dirname(file)),
    timeout: options.timeout,
    explain: () => ({
      code: "install-failed",
      message: `uv cannot read ${show(file)}`,
      fix: "run uv lock, or update uv",
    }),
  });
  return readRequirements(exported, [dirname(file)]).lines;
}
