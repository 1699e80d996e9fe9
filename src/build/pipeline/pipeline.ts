import { Inspector } from "../../archive/manifest/inspector.ts";
import { Scanner } from "../../archive/scan/scanner.ts";
import { WorkerPool } from "../../archive/workers/pool.ts";
import { Zipper } from "../../archive/zip/zipper.ts";
import type { BuildContext } from "../../builders/builder.ts";
import type { InputPaths } from "../../builders/input-paths.ts";
import type { Traced } from "../../builders/trace.ts";
import type { Store } from "../../store/store.ts";
import type { WarningCode } from "../../system/codes.ts";
import { currentContext } from "../../system/context.ts";
import { type NewScratchFolder, withScratch } from "../../system/files/scratch.ts";
import { type Host, report, warn } from "../../system/progress.ts";
import { quote } from "../../system/text.ts";
import { cacheDirOf, hideFromGit } from "../../workspace/state-folder.ts";
import type { Package, Workspace, ZipPackage } from "../../workspace/workspace.ts";
import type { SharedWork } from "./shared-work.ts";

/** Told of each package before its inputs are read, and then of what its tool read. */
export interface InputWatcher {
  willBuild(pkg: Package, context: BuildContext): Promise<void>;
  hasTraced(pkg: ZipPackage, traced: Traced | undefined): void;
}

export interface PipelineOptions {
  workspace: Workspace;
  store: Store;
  host: Host;
  /** Run builders even where the store knows their inputs. */
  refresh?: boolean | undefined;
  /** Leave the cache as it is. */
  writesNothing?: boolean | undefined;
  watcher?: InputWatcher | undefined;
  shared?: SharedWork | undefined;
  /** Collects the paths that each package reads. */
  pathsOf?: ((name: string) => InputPaths) | undefined;
  /** Called once the sources have been read, if there are zips to store, and again if one has to be read anew. */
  onNewCode?: (() => void) | undefined;
  /** Go on with a package that is over its `maxSize` or Lambda's limit. */
  acceptsAnySize?: boolean | undefined;
  /** Go on without an archive or image that is not there yet. */
  acceptsMissing?: boolean | undefined;
}

/** What the packages of one command share. */
export interface Pipeline {
  workspace: Workspace;
  store: Store;
  host: Host;
  refresh: boolean;
  acceptsAnySize: boolean;
  acceptsMissing: boolean;
  scanner: Scanner;
  inspector: Inspector;
  zipper: Zipper;
  watcher: InputWatcher | undefined;
  /** Present when the command is for several stacks. */
  shared: SharedWork | undefined;
  onNewCode: (() => void) | undefined;
  contextFor(name: string): BuildContext;
}

export function withPipeline<T>(options: PipelineOptions, work: (pipeline: Pipeline) => Promise<T>): Promise<T> {
  const newPool = (): WorkerPool => new WorkerPool();
  return currentContext().resources.borrow("workers", newPool, (pool) => runPipeline(options, pool, work));
}

async function runPipeline<T>(
  options: PipelineOptions,
  pool: WorkerPool,
  work: (pipeline: Pipeline) => Promise<T>,
): Promise<T> {
  const { workspace, store, host, refresh = false, writesNothing = false, acceptsAnySize = false } = options;
  const cacheDir = cacheDirOf(workspace);
  if (!writesNothing) hideFromGit(workspace);

  const scanner = await Scanner.create(workspace.root, workspace.ownFiles(), workspace.varFiles());
  const inspector = new Inspector(cacheDir, pool, { savesCache: !writesNothing });
  const warnings = new Set<string>();
  const allowed = new Map(workspace.withStack(null).packages.map(({ name, allow }) => [name, allow]));
  const allows = (name: string, code: string): boolean => allowed.get(name)?.includes(code) ?? false;
  const warnOf = (name: string, code: WarningCode, message: string): void => {
    const warning = `package ${quote(name)}: ${message}`;
    if (!warnings.has(warning) && !allows(name, code)) warn(host, code, warning);
    warnings.add(warning);
  };

  const contextOf = (name: string, scratchFolder: NewScratchFolder): BuildContext => ({
    workspace,
    cacheDir,
    refresh,
    scanner: options.pathsOf?.(name).trackScans(scanner) ?? scanner,
    paths: options.pathsOf?.(name),
    inspector,
    writesNothing,
    scratchFolder,
    expectOutput: (bytes) => writesNothing || pool.expect(bytes),
    status: (detail) => report(host, name, "working", detail),
    tell: (message) => host.notify({ type: "text", text: `${name}: ${message}` }),
    warn: (code, message) => warnOf(name, code, message),
    warnOfCheckout: (code, message) => warnOf(name, code, message),
    allows: (code) => allows(name, code),
  });

  const zipper = new Zipper(cacheDir, pool);
  const result = await withScratch((newFolder) =>
    work({
      workspace,
      store,
      host,
      refresh,
      acceptsAnySize,
      acceptsMissing: options.acceptsMissing ?? false,
      scanner,
      inspector,
      zipper,
      watcher: options.watcher,
      shared: options.shared,
      onNewCode: options.onNewCode,
      contextFor: (name) => contextOf(name, options.shared?.scratchFolder ?? newFolder),
    }),
  );
  workspace.stopIfWarned();
  return result;
}
