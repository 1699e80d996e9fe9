import { Inspector } from "../../archive/manifest/inspector.ts";
import { ReadChecker } from "../../archive/reads/checker.ts";
import { type Layout, Scanner } from "../../archive/scan/scanner.ts";
import { WorkerPool } from "../../archive/workers/pool.ts";
import { Zipper } from "../../archive/zip/zipper.ts";
import type { BuildContext } from "../../builders/builder.ts";
import type { WarningCode } from "../../system/codes.ts";
import { currentContext } from "../../system/context.ts";
import type { Cache } from "../../system/files/cache.ts";
import { commonFolder } from "../../system/files/lookup.ts";
import { type NewScratchFolder, withScratch } from "../../system/files/scratch.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { type Host, report, warn } from "../../system/progress.ts";
import { quote } from "../../system/text.ts";
import { cacheOf, hideFromGit } from "../../workspace/state-folder.ts";
import type { Workspace } from "../../workspace/workspace.ts";

export interface WorkbenchOptions {
  workspace: Workspace;
  host: Host;
  /** Run builders even where the store knows their inputs. */
  refresh?: boolean | undefined;
  /** Leave the cache as it is. */
  writesNothing?: boolean | undefined;
  /** For folders that must outlive the work. */
  scratchFolder?: NewScratchFolder | undefined;
}

/** What the packages of one command share on this machine. */
export interface Workbench {
  workspace: Workspace;
  host: Host;
  refresh: boolean;
  layout: Layout;
  cache: Cache;
  scanner: Scanner;
  inspector: Inspector;
  checker: ReadChecker;
  zipper: Zipper;
  contextFor(name: string): BuildContext;
}

export function layoutOf(workspace: Workspace): Layout {
  const { root } = workspace;
  const sources = (): string[] =>
    workspace
      .withStack(null)
      .packages.flatMap((pkg) => (pkg.kind === "source" ? pkg.sources : []))
      .flatMap((source) => ("from" in source ? source.from : []));
  const top = findRepositoryRoot(root) ?? commonFolder(root, sources());
  return { root, top, ownFiles: workspace.ownFiles(), varFiles: workspace.varFiles() };
}

export function withWorkbench<T>(
  options: WorkbenchOptions,
  layout: Layout,
  work: (workbench: Workbench) => Promise<T>,
): Promise<T> {
  const newPool = (): WorkerPool => new WorkerPool();
  return currentContext().resources.borrow("workers", newPool, (pool) =>
    withScratch(async (newFolder) => work(await setUp(options, layout, pool, options.scratchFolder ?? newFolder))),
  );
}

async function setUp(
  options: WorkbenchOptions,
  layout: Layout,
  pool: WorkerPool,
  scratchFolder: NewScratchFolder,
): Promise<Workbench> {
  const { workspace, host, refresh = false } = options;
  const cache = cacheOf(workspace, { isReadOnly: options.writesNothing ?? false });
  if (!cache.isReadOnly) hideFromGit(workspace);
  const scanner = await Scanner.create(layout);
  const inspector = new Inspector(cache, pool);

  const warnings = new Set<string>();
  const allowed = new Map(workspace.withStack(null).packages.map(({ name, allow }) => [name, allow]));
  const allows = (name: string, code: string): boolean => allowed.get(name)?.includes(code) ?? false;
  const warnOf = (name: string, code: WarningCode, message: string): void => {
    const warning = `package ${quote(name)}: ${message}`;
    if (!warnings.has(warning) && !allows(name, code)) warn(host, code, warning);
    warnings.add(warning);
  };

  const tools = { workspace, cache, refresh, scanner, inspector };
  const contextFor = (name: string): BuildContext => ({
    ...tools,
    scratchFolder,
    expectOutput: (bytes) => cache.isReadOnly || pool.expect(bytes),
    status: (detail) => report(host, name, "working", detail),
    tell: (message) => host.notify({ type: "text", text: `${name}: ${message}` }),
    warn: (code, message) => warnOf(name, code, message),
    warnOfCheckout: (code, message) => warnOf(name, code, message),
    allows: (code) => allows(name, code),
  });
  const checker = new ReadChecker(scanner, inspector);
  return { ...tools, host, layout, checker, zipper: new Zipper(cache, pool), contextFor };
}
