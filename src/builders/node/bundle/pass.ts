import { mkdirSync, realpathSync } from "node:fs";
import { join, parse, resolve } from "node:path";
import type { BuildFailure, BuildOptions, Message, Metafile } from "esbuild";
import type { Stagger } from "../../../system/concurrency.ts";
import { isFile } from "../../../system/files/lookup.ts";
import type { BuildContext } from "../../builder.ts";
import { withEsbuild } from "./esbuild.ts";
import type { BundleImport } from "./job.ts";
import { waitingPlugin } from "./plugins.ts";

/** One run of esbuild, for one or more entries. */
export interface Pass {
  /** It holds the output. Paths in the metafile, in messages and in the output start here. */
  cwd: string;
  entries: readonly string[];
  errors: Message[];
  warnings: Message[];
  metafile: Metafile;
  /** The real location of a path from `cwd`. */
  locate(path: string): string;
}

/** What the metafile says of one entry's bundle, and its name in `cwd`. Empty if the pass failed. */
export type PassOutput = Metafile["outputs"][string] & { name: string; entryPoint: string };

/** So that every path from `cwd` to an input starts with these, which no user's code holds by chance. */
export const CLIMB = "../../../../";

/** Each pass runs in a folder of its own inside this one. */
export function newPassesFolder({ scratchFolder, workspace, cache }: BuildContext): string {
  const usual = scratchFolder();
  // The import map can hold only relative paths, and on Windows none leads to another drive.
  const folder =
    parse(usual).root === parse(workspace.root).root ? usual : scratchFolder(join(cache.folder, "bundling"));
  return join(realpathSync.native(folder), "a", "b", "c");
}

export interface PassHost {
  /** One for all the passes of a build. */
  stagger: Stagger;
  /** Work that is best done while esbuild runs, for this many entries. */
  whileWaiting(entries: number): Promise<void>;
}

/** Gathers the entries that are asked for at about the same time, so that the code that they share is parsed once. */
export class Passes {
  readonly #folder: string;
  readonly #options: BuildOptions;
  readonly #host: PassHost;
  #next: { entries: string[]; pass: Promise<Pass> } | undefined;
  #running: Promise<unknown> = Promise.resolve();
  #count = 0;

  constructor(folder: string, options: BuildOptions, host: PassHost) {
    this.#folder = folder;
    this.#options = options;
    this.#host = host;
  }

  /** Without code splitting, esbuild links each entry by itself, so the others do not change its output. */
  async together(entry: string): Promise<Pass> {
    const { stagger } = this.#host;
    if (this.#next === undefined) {
      const entries: string[] = [];
      const pass = this.#running
        .then(() => untilQuiet(entries, stagger))
        .then(() => {
          this.#next = undefined;
          return this.#run(entries);
        });
      this.#running = pass.catch(() => undefined);
      this.#next = { entries, pass };
    }
    if (!this.#next.entries.includes(entry)) this.#next.entries.push(entry);
    const pass = await this.#next.pass;
    // This way the first bundle is compressed while the others are still examined.
    await stagger.wait();
    return pass;
  }

  alone(entry: string): Promise<Pass> {
    return this.#run([entry]);
  }

  async #run(entries: readonly string[]): Promise<Pass> {
    const cwd = join(this.#folder, `pass-${this.#count++}`);
    mkdirSync(cwd);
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
      // The output comes through files, which is several times as quick as esbuild's pipe.
      const fixed = { absWorkingDir: cwd, outdir: cwd, entryPoints, metafile: true } as const;
      const plugins = [...(this.#options.plugins ?? []), waitingPlugin(() => this.#host.whileWaiting(entries.length))];
      const options = { ...this.#options, ...fixed, plugins, logLevel: "silent" } as const;
      return { cwd, entries, locate, ...(await withEsbuild(({ build }) => build(options))) };
    } catch (error) {
      const { errors, warnings = [] } = error as Partial<BuildFailure>;
      if (errors === undefined) throw error;
      return { cwd, entries, locate, errors, warnings, metafile: { inputs: {}, outputs: {} } };
    }
  }
}

export function outputFor({ entries, metafile }: Pass, entry: string): PassOutput {
  const name = `${entries.indexOf(entry)}.js`;
  return { name, entryPoint: "", bytes: 0, inputs: {}, imports: [], exports: [], ...metafile.outputs[name] };
}

/** The files that esbuild read for one entry, with those that it then left out as unused, by their metafile paths. */
export function inputsOf(pass: Pass, entry: string): Set<string> {
  const { entryPoint, inputs } = outputFor(pass, entry);
  const paths = new Set(entryPoint ? [entryPoint, ...Object.keys(inputs)] : []);
  for (const path of paths) {
    for (const { path: next, external } of pass.metafile.inputs[path]?.imports ?? []) if (!external) paths.add(next);
  }
  for (const path of paths) if (isVirtual(path)) paths.delete(path);
  return paths;
}

/** Whether a metafile path is that of a module which a plugin made up. */
export function isVirtual(path: string): boolean {
  return /^(commonjs|empty):/.test(path);
}

/** The imports that stopped a pass. */
export function unresolvedIn({ errors, locate }: Pass): (BundleImport & { line: string })[] {
  return errors.flatMap(({ text, location }) => {
    const specifier = /^Could not resolve "(.*)"/.exec(text)?.[1];
    return specifier && location
      ? [{ importer: locate(location.file), specifier, resolved: undefined, line: location.lineText }]
      : [];
  });
}

async function untilQuiet(entries: readonly string[], stagger: Stagger): Promise<void> {
  for (let count = -1; count !== entries.length; ) {
    count = entries.length;
    await new Promise((resolve) => setTimeout(resolve, 4));
    // Those that still wait after another pass may ask for this one.
    await stagger.wait();
  }
}

/** The metafile adds an import's query and attributes to its path. */
function withoutSuffix(location: string): string {
  const bare = location.replace(/( with \{.*\}|[?#][^/\\]*)+$/, "");
  return bare === location || isFile(location) ? location : bare;
}
