import { readdirSync } from "node:fs";
import { join } from "node:path";
import { ShipError } from "../../system/errors.ts";
import type { OptionsOf } from "../../workspace/build-options.ts";
import type { BuildContext } from "../builder.ts";
import { InputFiles } from "../shared/input-files.ts";
import { isFile, isFolder, show } from "../shared/locations.ts";
import type { Requirement } from "./requirements.ts";

export type PythonOptions = OptionsOf<"python">;

/** What a package asks to have installed. */
export interface Dependencies {
  /** Decides the installed files, and is the same for all packages that ask for the same. */
  identity: unknown;
  /** The SHA-256 of the lockfile, where there is one. */
  lock: string | undefined;
  /** The oldest Python 3 that the lockfile was resolved for. */
  oldestMinor?: number;
  /** The files that say so. They may hold tokens, and a function has no use for them. */
  files: string[];
  /** Where the installer runs, and finds its configuration. */
  folder: string;
  /** Called only to install. */
  list(): Promise<{ lines: Requirement[]; uvFlags: string[] }>;
}

/** The files of a local project, wheel or folder of wheels. */
export function filesAt(location: string, context: BuildContext): InputFiles {
  const files = new InputFiles(context);
  files.add(location, ["/build/", "/dist/", "*.pyc", ...virtualEnvironmentsIn(location)]);
  return files;
}

/** Exclude patterns for them, whatever they are called. */
export function virtualEnvironmentsIn(folder: string): string[] {
  const names = isFolder(folder) ? readdirSync(folder) : [];
  return names.filter((name) => isFile(join(folder, name, "pyvenv.cfg"))).map((name) => `/${name}`);
}

export function otherManager(file: string): ShipError {
  return new ShipError({
    code: "lockfile-missing",
    message: `${show(file)} belongs to Poetry or Pipenv; the python builder reads requirements.txt and uv.lock`,
    fix: "export a requirements.txt, or use the command builder: docs/builders.md has a recipe",
  });
}
