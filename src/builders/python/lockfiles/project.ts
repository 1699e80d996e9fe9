import { basename, dirname, join } from "node:path";
import { ShipError } from "../../../system/errors.ts";
import { isFile, show } from "../../../system/files/lookup.ts";
import type { Consumer, Dependencies } from "../dependencies.ts";
import { LOCKFILES } from "../dependencies.ts";
import { dependenciesOf } from "./locked.ts";
import { readPdmLock } from "./pdm.ts";
import { readPipfileLock } from "./pipenv.ts";
import { readPoetryLock } from "./poetry.ts";
import { readPylock } from "./pylock.ts";
import { choose, entryOf, extrasOf, readPyproject, readToml } from "./pyproject.ts";
import { readUvLock, workspaceLockOf } from "./uv.ts";

const READERS = { "poetry.lock": readPoetryLock, "pdm.lock": readPdmLock, "Pipfile.lock": readPipfileLock };

/** `file` is a lockfile, a Pipfile or a pyproject.toml. Undefined when the project has no dependencies. */
export async function readProject(file: string, consumer: Consumer): Promise<Dependencies | undefined> {
  const folder = dirname(file);
  const lockfile = lockfileOf(file, consumer);
  if (lockfile === undefined) {
    requireNoDependencies(folder, consumer);
    return undefined;
  }
  const name = basename(lockfile);
  if (name === "uv.lock") return readUvLock(lockfile, folder, consumer);
  const read = READERS[name as keyof typeof READERS] ?? readPylock;
  return dependenciesOf(read(lockfile, consumer), consumer);
}

function lockfileOf(file: string, { context }: Consumer): string | undefined {
  if (basename(file) === "Pipfile") return [`${file}.lock`].find(isFile);
  if (basename(file) !== "pyproject.toml") return file;
  const [first, second] = LOCKFILES.map((name) => join(dirname(file), name)).filter(isFile);
  if (first === undefined || second === undefined) return first ?? workspaceLockOf(dirname(file));
  if (basename(second) === "pylock.toml") {
    context.warn(
      "lockfile-unused",
      `${show(second)} is taken for an export of ${show(first)}, which is installed; name one of them in build.requirements`,
    );
    return first;
  }
  throw new ShipError({
    code: "lockfile-ambiguous",
    message: `there are two lockfiles, ${show(first)} and ${show(second)}`,
    fix: "delete the one that is out of use, or name the other in build.requirements",
  });
}

function requireNoDependencies(folder: string, { options }: Consumer): void {
  const missing = (name: string, command: string): ShipError =>
    new ShipError({
      code: "lockfile-missing",
      message: `${show(join(folder, name))} has dependencies and no lockfile`,
      fix: `run ${command} there, and commit the result`,
    });
  const hasGroups = Boolean(options.groups?.length);
  const pipfile = join(folder, "Pipfile");
  if (
    isFile(pipfile) &&
    (hasGroups || Object.keys(readToml<{ packages: object }>(pipfile).packages ?? {}).length > 0)
  ) {
    throw missing("Pipfile", "pipenv lock");
  }
  const pyproject = readPyproject<{ poetry?: { dependencies?: object }; pdm?: object }>(folder);
  const { project, tool } = pyproject;
  const command = tool?.poetry ? "poetry lock" : tool?.pdm ? "pdm lock" : "uv lock";
  const inPoetry = Object.keys(tool?.poetry?.dependencies ?? {}).some((name) => name !== "python");
  if (hasGroups || inPoetry || project?.dependencies?.length || project?.dynamic?.includes("dependencies")) {
    throw missing("pyproject.toml", command);
  }
  const extras = choose("extras", options.extras, extrasOf(pyproject), join(folder, "pyproject.toml"));
  if (extras.some((extra) => entryOf(project?.["optional-dependencies"], extra)?.length)) {
    throw missing("pyproject.toml", command);
  }
}
