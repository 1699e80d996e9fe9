import { expect } from "vitest";
import { parse } from "yaml";

/** What the first group of `pattern` finds in a printed fix. */
export function partOf(fix, pattern) {
  expect(fix).toMatch(pattern);
  const [whole, group] = new RegExp(pattern).exec(fix);
  return group ?? whole;
}

/** Merges keys into the config of the package `api`. */
export function change(project, keys) {
  const config = parse(project.read("lambda-ship.yaml"));
  const { api } = config.packages;
  const merges = typeof keys.build === "object" && api.build !== undefined;
  const build = merges
    ? { ...(api.build.use ? api.build : { use: api.build }), ...keys.build }
    : (keys.build ?? api.build);
  project.configure({ ...config, packages: { ...config.packages, api: { ...api, ...keys, build } } });
}

// Each of these makes a row's `follow`, which gets the project and the error. Its pattern must match the printed fix.

/** The fix prints YAML for the package; with `under`, for that key of it. */
export const pastes =
  (pattern, under = undefined) =>
  (project, { fix }) => {
    const keys = parse(partOf(fix, pattern));
    change(project, under ? { [under]: keys } : keys);
  };

/** The fix prints patterns for `exclude`. */
export const excludes =
  (pattern = /add (".*?") to exclude/) =>
  (project, { fix }) =>
    change(project, { exclude: parse(`[${partOf(fix, pattern)}]`) });

/** The fix says "set build.format to esm". */
export const setsOption = (project, { fix }) =>
  change(project, { build: parse(partOf(fix, /set build\.(\w+ to [\w.]+)/).replace(" to ", ": ")) });

/** The fix prints a shell command. */
export const runs =
  (pattern, cwd = ".") =>
  (project, { fix }) =>
    project.exec("sh", ["-c", partOf(fix, pattern)], { cwd });

/** The fix prints one of our commands, to which `more` is added. */
export const ships =
  (pattern, ...more) =>
  (project, { fix }) =>
    project.json([...partOf(fix, pattern).split(" "), ...more]);

/** The fix is in words. `act` gets the project and what the pattern found. */
export const says =
  (pattern, act) =>
  (project, { fix }) =>
    act(project, partOf(fix, pattern));

export const sets = (pattern, keys) => says(pattern, (project) => change(project, keys));
export const writes = (pattern, files) => says(pattern, (project) => void project.write(files));
