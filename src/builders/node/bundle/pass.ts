import { mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { join, parse, resolve } from "node:path";
import { type BuildFailure, type BuildOptions, build, type Message, type Metafile, type OutputFile } from "esbuild";
import { isFile } from "../../../files/lookup.ts";
import type { BuildContext } from "../../builder.ts";
import type { Import } from "./job.ts";

/** One run of esbuild, for one or more entries. */
export interface Pass {
  /** Paths in the metafile, in messages and in the output start here. */
  cwd: string;
  /** The output of the nth is called `<n>.js`. */
  entries: readonly string[];
  errors: Message[];
  warnings: Message[];
  metafile: Metafile;
  outputFiles: OutputFile[];
  /** The real location of a path from `cwd`. */
  locate(path: string): string;
}

/** So that every path from `cwd` to an input starts with these, which no user's code holds by chance. */
export const CLIMB = "../../../../";

export function newWorkingFolder({ scratchFolder, workspace, cacheDir }: BuildContext): string {
  let folder = scratchFolder();
  // The import map can hold only relative paths, and on Windows none leads to another drive.
  if (parse(folder).root !== parse(workspace.root).root) {
    mkdirSync(join(cacheDir, "bundling"), { recursive: true });
    folder = mkdtempSync(join(cacheDir, "bundling", "pass-"));
  }
  return join(realpathSync.native(folder), "a", "b", "c", "d");
}

/** Gathers the entries that are asked for at about the same time, so that the code that they share is parsed once. */
export class Passes {
  readonly #cwd: string;
  readonly #options: BuildOptions;
  #next: { entries: string[]; pass: Promise<Pass> } | undefined;
  #running: Promise<unknown> = Promise.resolve();

  constructor(cwd: string, options: BuildOptions) {
    this.#cwd = cwd;
    this.#options = options;
  }

  /** Without code splitting, esbuild links each entry by itself, so the others do not change its output. */
  together(entry: string): Promise<Pass> {
    if (this.#next === undefined) {
      const entries: string[] = [];
      const pass = this.#running
        .then(() => untilQuiet(entries))
        .then(() => {
          this.#next = undefined;
          return this.#run(entries);
        });
      this.#running = pass.catch(() => undefined);
      this.#next = { entries, pass };
    }
    if (!this.#next.entries.includes(entry)) this.#next.entries.push(entry);
    return this.#next.pass;
  }

  alone(entry: string): Promise<Pass> {
    return this.#run([entry]);
  }

  async #run(entries: readonly string[]): Promise<Pass> {
    const cwd = this.#cwd;
    const locations = new Map<string, string>();
    const locate = (path: string): string => {
      const location = locations.get(path) ?? withoutSuffix(resolve(cwd, path));
      locations.set(path, location);
      return location;
    };
    const entryPoints = entries.map((entry, number) => ({
      in: entry,
      out: String(number),
    }));
    try {
      const fixed = { absWorkingDir: cwd, outdir: cwd, entryPoints, write: false, metafile: true } as const;
      return {
        cwd,
        entries,
        locate,
        ...(await build({ ...this.#options, ...fixed, logLevel: "silent" })),
      };
    } catch (error) {
      const { errors, warnings = [] } = error as Partial<BuildFailure>;
      if (errors === undefined) throw error;
      return { cwd, entries, locate, errors, warnings, metafile: { inputs: {}, outputs: {} }, outputFiles: [] };
    }
  }
}

/** The files that esbuild read for one entry, with those that it then left out as unused, by their metafile paths. */
export function inputsOf({ entries, metafile }: Pass, entry: string): Set<string> {
  const output = metafile.outputs[`${entries.indexOf(entry)}.js`];
  const paths = new Set([output?.entryPoint ?? [], Object.keys(output?.inputs ?? {})].flat());
  for (const path of paths) {
    for (const { path: next, external } of metafile.inputs[path]?.imports ?? []) if (!external) paths.add(next);
  }
  return new Set([...paths].filter((path) => !isVirtual(path)));
}

/** Whether a metafile path is that of a module which a plugin made up. */
export function isVirtual(path: string): boolean {
  return /^(commonjs|empty):/.test(path);
}

/** The imports that stopped a pass. */
export function unresolvedIn({ errors, locate }: Pass): (Import & { line: string })[] {
  return errors.flatMap(({ text, location }) => {
    const specifier = /^Could not resolve "(.*)"/.exec(text)?.[1];
    return specifier && location
      ? [{ importer: locate(location.file), specifier, resolved: undefined, line: location.lineText }]
      : [];
  });
}

async function untilQuiet(entries: readonly string[]): Promise<void> {
  for (let count = -1; count !== entries.length; ) {
    count = entries.length;
    await new Promise((resolve) => setTimeout(resolve, 4));
  }
}

/** The metafile adds an import's query and attributes to its path. */
function withoutSuffix(location: string): string {
  const bare = location.replace(/( with \{.*\}|[?#][^/\\]*)+$/, "");
  return bare === location || isFile(location) ? location : bare;
}
