import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, posix, resolve } from "node:path";
import { familyOf } from "../../aws/lambda/runtimes.ts";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import { quote } from "../../system/text.ts";
import { asList, asMap, asText } from "../../terraform/hcl/evaluate/convert.ts";
import { plain, type Value } from "../../terraform/hcl/evaluate/values.ts";
import { type Note, noteAt } from "../notes.ts";
import type { Script } from "../read/generators.ts";
import type { Instance } from "../read/instance.ts";
import { isLayer } from "../read/kinds.ts";
import { sourceOf } from "../read/modules.ts";
import { mayFollowCd } from "../rewrite/versions.ts";
import { commandFor } from "./command-recipe.ts";
import { translatePatterns } from "./community-patterns.ts";
import { npmInstall } from "./dependencies.ts";
import { type Builder, NPM_INSTALL, Obstacle, type Recipe, readArgument, SOME_COMMAND } from "./recipe.ts";
import { stepsOf } from "./shell.ts";

/** One item of `source_path`. */
interface SourceEntry {
  /** Undefined for an item that only installs. */
  from: string | undefined;
  to: string;
  /** Regular expressions over paths in the zip. One that starts with `!` leaves files out. */
  patterns: string[];
  /** What installs its dependencies. */
  build: Builder | undefined;
  /** For an item with `commands`: the folder that they run in. `from` is then what they make. */
  workingFolder?: string | undefined;
  /** A requirements file that it names. */
  requirements?: string | undefined;
}

const INSTALLERS: ReadonlyMap<string, Builder> = new Map<string, Builder>([
  ["pip_requirements", "python"],
  ["uv_install", "python"],
  ["poetry_install", "python"],
  ["npm_requirements", NPM_INSTALL],
  ["npm_package_json", NPM_INSTALL],
]);
const HARMLESS_KEY = /^(path|patterns|prefix_in_zip|\w+_tmp_dir)$/;

/** Reads the `source_path` of a terraform-aws-modules/lambda call. */
export function communityRecipe(call: Instance, notes: Note[]): Recipe {
  const read = (value: Value): SourceEntry[] =>
    (Array.isArray(plain(value)) ? asList(value) : [value]).map((item) => readEntry(call, item));
  const listed = readArgument(call, "source_path", read) ?? [];
  const [installer, second] = listed.filter(({ build }) => build);
  // A builder works in the first source.
  const entries = listed.toSorted((a, b) => Number(b === installer) - Number(a === installer));
  const sources = entries.flatMap(({ from, to }) => (from === undefined ? [] : { from, to }));
  const exclude = translatePatterns(entries, (reason) => refuse(call, reason));
  const recipe: Recipe = { sources, exclude, executable: [] };
  if (installer === undefined) return recipe;
  if (installer.workingFolder !== undefined) {
    const made = { ...recipe, sources: [{ from: installer.workingFolder, to: "" }], build: installer.build };
    if (listed.length > 1) throw refuse(call, "one of several items runs commands", made);
    const fix = "list the files that they read under build.inputs, and they run only when those change";
    notes.push(noteAt(call.block, "source_path", "the package runs these commands on every build", fix));
    return made;
  }
  if (second) throw refuse(call, "dependencies are installed for several items", { ...recipe, build: installer.build });

  const reason = `the module installs dependencies here, so the package has a builder that does`;
  notes.push(noteAt(call.block, "source_path", reason));
  const { to, requirements } = installer;
  if (requirements && sources.length === 0) sources.push({ from: requirements, to });
  const main = (sources.find((source) => source.to === to) ?? sources[0])?.from ?? "";
  const folder = statSync(main, { throwIfNoEntry: false })?.isFile() ? dirname(main) : main;
  const build: Builder | undefined = requirements
    ? { use: "python", requirements: relativePath(folder, requirements) }
    : installer.build;
  const install = build === NPM_INSTALL ? npmInstall(folder) : build;
  if (to === "") return { ...recipe, build: install };
  const isLayerFolder = isLayer(call) && to === (build === NPM_INSTALL ? "nodejs/" : "python/");
  if (!isLayerFolder || sources.some((source) => source.to !== to)) {
    throw refuse(call, `dependencies are installed under ${quote(to)}`, { ...recipe, build });
  }
  return { ...recipe, sources: sources.map(({ from }) => ({ from, to: "" })), build: install, layer: true };
}

function refuse(call: Instance, reason: string, known?: Partial<Recipe>): Obstacle {
  return new Obstacle(call, "source_path", `source_path cannot be carried over: ${reason}`, known);
}

function readEntry(call: Instance, item: Value): SourceEntry {
  const locate = (path: Value): string => call.scope.pathOf(asText(path));
  if (!(plain(item) instanceof Map)) {
    return { from: locate(item), to: "", patterns: [], build: impliedBuilder(call, locate(item)) };
  }
  const settings = new Map([...asMap(item)].filter(([, value]) => plain(value) !== null && plain(value) !== false));
  const from = settings.has("path") ? locate(settings.get("path") ?? null) : undefined;
  const draft = from === undefined ? {} : { sources: [{ from, to: "" }] };
  if (settings.has("commands")) return readCommands(call, from ?? locate("."), settings);

  const to = posix.join(asText(settings.get("prefix_in_zip") ?? "."), "/").replace(/^\.?\//, "");
  const entry: SourceEntry = { from, to, patterns: linesOf(settings.get("patterns") ?? []), build: undefined };
  for (const [key, value] of settings) {
    if (HARMLESS_KEY.test(key)) continue;
    entry.build = INSTALLERS.get(key);
    const file = entry.build && asText(value) !== "true" ? locate(value) : undefined;
    if (key === "pip_requirements" && file) entry.requirements = file;
    else if (!entry.build || from === undefined || (file && file !== join(from, "package.json"))) {
      throw refuse(call, `init has no equivalent for this ${key}`, { ...draft, build: entry.build });
    }
  }
  return entry;
}

/** `:zip [folder [prefix]]` is the module's own command: it adds a folder to the zip. */
function readCommands(call: Instance, folder: string, settings: ReadonlyMap<string, Value>): SourceEntry {
  const given = settings.get("commands") ?? [];
  const all = Array.isArray(plain(given)) ? asList(given).map(asText) : asText(given).split("\n");
  const commands = all.map((line) => line.trim()).filter((line) => line !== "");
  const [word, output = ".", to = ""] = commands.pop()?.split(/\s+/) ?? [];
  const known = { sources: [{ from: folder, to: "" }], build: SOME_COMMAND };
  if (word !== ":zip" || commands.some((line) => line.startsWith(":zip"))) {
    throw refuse(call, "its commands do not end in one :zip", known);
  }
  const run = commands.join(commands.some((line) => /[#\n]/.test(line)) ? "\n" : " && ");
  const script = { text: run, folder, invocation: { run, env: {} } };
  const zipped = zippedFolder(call, script, output.replace(/^(["'])(.*)\1$/, "$2"));
  if (zipped === undefined) throw refuse(call, "init cannot tell which folder its commands end in", known);
  const entry = { from: zipped, patterns: linesOf(settings.get("patterns") ?? []) };
  const prefix = posix.join(to, "/").replace(/^\.?\//, "");
  if (commands.length === 0) return { ...entry, to: prefix, build: undefined };
  if (prefix !== "") throw refuse(call, `its commands' output goes under ${quote(prefix)}`, known);
  const build = commandFor([script], zipped, call.scope.root.module.dir, (why) => refuse(call, why, known));
  return { ...entry, to: "", workingFolder: folder, build };
}

/** What `:zip output` takes. Today's module follows a `cd` in the commands, and older ones did not. */
function zippedFolder(call: Instance, script: Script, output: string): string | undefined {
  if (isAbsolute(output)) return resolve(output);
  const steps = stepsOf({ ...script, text: `${script.text}\n:` });
  // Those in a subshell change nothing; any other that is left is one that could not be followed.
  if (steps.some(({ words }) => /^(cd|pushd|popd)$/.test(words[0] ?? ""))) return undefined;
  const end = steps.at(-1)?.folder ?? script.folder;
  const unmoved = resolve(script.folder, output);
  if (end === script.folder) return unmoved;
  const version =
    call.block.attributes.get("version")?.value.text.slice(1, -1) ?? /ref=v?([\d.]+)/.exec(sourceOf(call.block))?.[1];
  if (mayFollowCd(version ?? "")) return resolve(end, output);
  return isWithin(end, unmoved) ? unmoved : undefined;
}

function linesOf(value: Value): string[] {
  const lines = Array.isArray(plain(value)) ? asList(value).map(asText) : asText(value).split("\n");
  return lines.map((line) => line.replace(/(^|\s)#.*/, "").trim()).filter((line) => line !== "");
}

/** Given a plain path, the module installs dependencies without being asked. */
function impliedBuilder(call: Instance, folder: string): Builder | undefined {
  const has = (name: string): boolean => existsSync(join(folder, name));
  if (!["requirements.txt", "uv.lock", "pyproject.toml", "package.json"].some(has)) return undefined;
  const family = familyOf(readArgument(call, "runtime", asText));
  if (family === "node") return has("package.json") ? NPM_INSTALL : undefined;
  if (family !== "python") return undefined;
  if (has("uv.lock")) return "python";
  const project = has("pyproject.toml") ? readFileSync(join(folder, "pyproject.toml"), "utf8") : "";
  if (has("poetry.lock") && /^build-backend.*poetry/m.test(project)) return "python";
  if (/^build-backend.*(poetry|uv)|^\[tool\.uv\]/m.test(project)) {
    throw refuse(call, "the module installs from pyproject.toml", {
      sources: [{ from: folder, to: "" }],
      build: "python",
    });
  }
  return has("requirements.txt") ? "python" : undefined;
}
