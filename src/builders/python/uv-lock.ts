import { dirname, join, resolve } from "node:path";
import { parse } from "smol-toml";
import { ShipError } from "../../system/errors.ts";
import { sha256 } from "../../system/hash.ts";
import { listSome, quote, suggest } from "../../system/text.ts";
import type { BuildContext } from "../builder.ts";
import { findUp, inputMissing, isFile, isFolder, show } from "../shared/locations.ts";
import { parseFile, readText } from "../shared/text-files.ts";
import { blankTokens } from "../shared/tokens.ts";
import { runTool } from "../shared/tool.ts";
import { type Dependencies, filesAt, otherManager, type PythonOptions } from "./dependencies.ts";
import { nameOf, readRequirements } from "./requirements.ts";

interface Pyproject {
  project?: { name?: string; dependencies?: string[]; "optional-dependencies"?: Record<string, string[]> };
  tool?: { poetry?: unknown };
}

interface Edge {
  name: string;
  extra?: string[];
}

interface Locked {
  name: string;
  source?: Partial<Record<"registry" | "editable" | "directory" | "virtual" | "path", string>>;
  dependencies?: Edge[];
  "optional-dependencies"?: Record<string, Edge[]>;
  metadata?: { "requires-dist"?: { name: string; specifier?: string }[] };
}

interface UvLock {
  "requires-python"?: string;
  package?: Locked[];
}

/** The dependencies of the project in `folder`, which may be a member of a uv workspace. */
export async function readUvProject(
  folder: string,
  options: PythonOptions,
  context: BuildContext,
): Promise<Dependencies | undefined> {
  const projectFile = join(folder, "pyproject.toml");
  if (!isFile(projectFile)) throw inputMissing(projectFile, "uv.lock");
  const pyproject = parseFile<Pyproject>(projectFile, parse);
  const lockFile = findUp(folder, "uv.lock");
  const { package: locked = [], "requires-python": python = "" } = lockFile ? parseFile<UvLock>(lockFile, parse) : {};
  const root = dirname(lockFile ?? projectFile);
  const project = locked.find(({ source }) => resolve(root, source?.editable ?? source?.virtual ?? "-") === folder);
  const extras = options.extras ?? [];
  const declared = declaredIn(pyproject, extras);
  if (lockFile === undefined || project === undefined) {
    if (pyproject.tool?.poetry || isFile(join(folder, "poetry.lock"))) throw otherManager(projectFile);
    if (declared.length === 0) return undefined;
    throw new ShipError({
      code: "lockfile-missing",
      message: `${show(projectFile)} has dependencies and no uv.lock`,
      fix: "run uv lock there, and commit the result",
    });
  }
  checkFresh(declared, project, lockFile, context);

  const edges = edgesOf(project, extras.map(nameOf));
  const needed = closureOf(edges, locked).filter((entry) => entry !== project);
  const local = needed.flatMap(({ source }) => source?.editable ?? source?.directory ?? source?.path ?? []);
  const identity = {
    locked: sha256(blankTokens(JSON.stringify([edges, needed]))),
    local: await Promise.all(local.map((path) => filesAt(resolve(root, path), context).digest(root))),
  };

  const list: Dependencies["list"] = async () => {
    const exported = join(context.scratchFolder(), "requirements.txt");
    const selection = ["--package", project.name, ...extras.map((extra) => `--extra=${extra}`)];
    const form = ["--frozen", "--no-default-groups", "--no-editable", "--no-emit-project", "--quiet"];
    await runTool({
      command: "uv",
      args: ["export", ...selection, ...form, "--output-file", exported],
      cwd: root,
      timeout: options.timeout,
      explain: () => ({
        code: "install-failed",
        message: `uv cannot read ${show(lockFile)}`,
        fix: "run uv lock, or update uv",
      }),
    });
    return { lines: readRequirements(exported, [root]).lines, uvFlags: ["--no-deps", ...indexFlags(needed, root)] };
  };
  const oldestMinor = Number(/(?<![!<])[>=~]=\s*3\.(\d+)/.exec(python)?.[1] ?? 0);
  return {
    identity,
    oldestMinor,
    lock: sha256(blankTokens(readText(lockFile))),
    files: [projectFile, lockFile],
    folder,
    list,
  };
}

function declaredIn({ project }: Pyproject, extras: readonly string[]): string[] {
  const optional = Object.entries(project?.["optional-dependencies"] ?? {});
  const chosen = extras.flatMap((extra) => {
    const requirements = optional.find(([name]) => nameOf(name) === nameOf(extra))?.[1];
    if (requirements) return requirements;
    const known = optional.map(([name]) => name);
    throw new ShipError({
      code: "build-options",
      message: `pyproject.toml has no extra ${quote(extra)}`,
      fix: known.length > 0 ? suggest(extra, known) : "remove build.extras",
    });
  });
  return [...(project?.dependencies ?? []), ...chosen];
}

/** `uv export --frozen` does not look at pyproject.toml, and `--locked` needs the index and the exact interpreter. */
function checkFresh(declared: readonly string[], project: Locked, lockFile: string, context: BuildContext): void {
  const recorded = project.metadata?.["requires-dist"] ?? [];
  const recordsOf = (line: string): typeof recorded => recorded.filter(({ name }) => name === nameOf(line));
  const others = declared.filter((line) => nameOf(line) !== project.name);
  const missing = others.filter((line) => recordsOf(line).length === 0);
  if (missing.length > 0) {
    throw new ShipError({
      code: "lockfile-stale",
      message: `${show(lockFile)} does not have ${listSome(missing.map(nameOf).map(quote))}`,
      fix: "run uv lock, and commit the result",
    });
  }
  const clauses = (text: string): string =>
    String((text.replace(/\s|;.*/g, "").match(/[<>=!~]=*[\w.*+!]+/g) ?? []).sort());
  const changed = others.filter((line) =>
    recordsOf(line).every(({ specifier }) => specifier !== undefined && clauses(specifier) !== clauses(line)),
  );
  if (changed.length > 0) {
    context.warn(
      "lockfile-stale",
      `${show(lockFile)} was made for another version of ${listSome(changed.map(quote))}; run uv lock`,
    );
  }
}

function edgesOf(entry: Locked, extras: readonly string[]): Edge[] {
  return [...(entry.dependencies ?? []), ...extras.flatMap((extra) => entry["optional-dependencies"]?.[extra] ?? [])];
}

/** Whatever `edges` can lead to, on any platform, in the lockfile's order. */
function closureOf(edges: readonly Edge[], locked: readonly Locked[]): Locked[] {
  const reached = new Set<Locked>();
  const pending = new Set(edges);
  for (const { name, extra = [] } of pending) {
    for (const entry of locked.filter((candidate) => candidate.name === name)) {
      reached.add(entry);
      for (const edge of edgesOf(entry, extra)) pending.add(edge);
    }
  }
  return locked.filter((entry) => reached.has(entry));
}

/** The export does not say which index has a package. It has the hashes, so trying each of them is safe. */
function indexFlags(needed: readonly Locked[], root: string): string[] {
  const registries = new Set(needed.flatMap(({ source }) => source?.registry ?? []));
  const flags = [...registries].flatMap((registry) => {
    if (registry === "https://pypi.org/simple") return [];
    const folder = resolve(root, registry);
    return isFolder(folder) ? [`--find-links=${folder}`] : [`--index=${registry}`];
  });
  return [...flags, "--index-strategy=unsafe-first-match"];
}
