import { dirname, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Stagger } from "../../../system/concurrency.ts";
import { Installs } from "../installs.ts";
import { type Adjustments, adjust, allowMissing, type Learned, NO_ADJUSTMENTS, setAsideFailures } from "./adjust.ts";
import { aliasesOf, externalsOf } from "./externals.ts";
import { Examiner, type PassFindings } from "./findings.ts";
import { getAhead } from "./get-ahead.ts";
import { Graph } from "./graph.ts";
import { type MapExtras, writeImportMap } from "./import-map.ts";
import type { BundleJob } from "./job.ts";
import { Labels } from "./labels.ts";
import { Lookups } from "./lookups.ts";
import { esbuildOptionsOf } from "./options.ts";
import { noNeeds } from "./own-files.ts";
import { PackageMap } from "./package-map.ts";
import { newPassesFolder, type Pass, Passes } from "./pass.ts";
import { outsidePlugin, redirectPlugin, rewritePlugin, sdkPlugin } from "./plugins.ts";
import { refuseSurroundings, tsconfigOverride } from "./surroundings.ts";

/** What esbuild needs in order to see the checkout as it would be after a clean install. Only a pass can show it. */
interface Setup extends MapExtras {
  /** The folders of the lockfiles that govern some file. */
  lockfiles: readonly string[];
  /** Those of them from which a package is imported. */
  installed: readonly string[];
  redirects: readonly string[];
  aliases: Readonly<Record<string, string>>;
}

/** What the entries of a pass share afterwards. */
interface AfterPass {
  /** Its view of the disk is from after the pass. */
  lookups: Lookups;
  examiner: Examiner;
  labels: Labels;
  /** The check of the installed packages, by name. */
  checks: Map<string, Promise<void>>;
}

export interface BundledEntry extends AfterPass {
  entry: string;
  pass: Pass;
  findings: PassFindings;
  graph: Graph;
  /** Before anything was read for the pass. */
  startedMs: number;
}

/** The last pass for an entry, with what the earlier ones showed. */
export type FinalEntry = BundledEntry & Learned & Pick<Adjustments, "apart">;

const afterPasses = new WeakMap<Pass, AfterPass>();

/** Runs esbuild until a pass asks for nothing that it was not given. With the dependencies in the cache, that is once. */
export async function runEsbuild(job: BundleJob): Promise<FinalEntry> {
  const lockfiles = job.lockfile ? [job.lockfile.root] : [];
  let setup: Setup = {
    lockfiles,
    installed: [],
    redirects: [],
    aliases: {},
    configPackages: [],
    selfImporting: [],
  };
  let adjustments = NO_ADJUSTMENTS;
  const learned: Learned = { own: noNeeds(), imports: [], loadsByName: false, incomplete: [], reads: [] };
  let isAlone = false;
  let startedMs: number | undefined;
  for (;;) {
    const outcome = await runPass(job, setup, adjustments, isAlone);
    const { errors, entries } = outcome.pass;
    const wider = widen(setup, outcome, job);
    if (wider !== undefined) {
      setup = wider;
      continue;
    }
    refuseSurroundings(outcome);
    startedMs ??= outcome.startedMs;
    const differs = (other: Adjustments): boolean => !isDeepStrictEqual(other, adjustments);
    let next =
      errors.length > 0 ? allowMissing(adjustments, outcome, job) : await adjust(adjustments, learned, outcome, job);
    if (errors.length > 0 && !differs(next)) {
      // The failure may be another entry's.
      isAlone = entries.length > 1;
      if (isAlone) continue;
      next = setAsideFailures(adjustments, outcome);
    }
    if (!differs(next)) return { ...outcome, ...learned, apart: adjustments.apart, startedMs };
    adjustments = next;
  }
}

async function runPass(
  job: BundleJob,
  setup: Setup,
  adjustments: Adjustments,
  isAlone: boolean,
): Promise<BundledEntry> {
  const { checkout, request, context } = job;
  const installs = new Installs(checkout, request, context);
  const governing = await Promise.all(
    setup.lockfiles.map(async (root) => {
      const lockfile = await checkout.lockfileIn(root);
      return { lockfile, modules: await installs.of(lockfile, setup.installed.includes(root)) };
    }),
  );
  const mapKey = governing.map(({ lockfile, modules }) => [lockfile.root, modules?.folder]);
  const packages = await checkout.once(["map", mapKey], () => PackageMap.of(governing, context));
  const place = resolve(request.source, job.settings.entry);
  const entry = governing[0]?.modules?.sourceAt(place) ?? place;

  const startedMs = Date.now();
  const before = new Lookups(packages, checkout.withDiskReadAgain(), []);
  const tsconfig = before.tsconfigFor(dirname(entry));
  // esbuild names the variables of an index file after its folder, unless that is this one or above it.
  const outbase = packages.installWith(entry)?.inCache(checkout.root) ?? checkout.root;
  const usual = esbuildOptionsOf(job, tsconfig.conditions, adjustments);
  const options = { ...usual, ...tsconfigOverride(entry, usual, before), outbase };
  const { redirects, aliases, selfImporting } = setup;
  const extras = { configPackages: union(setup.configPackages, tsconfig.packageFolders), selfImporting };
  const { rewrites, commonJs, missing, typesOnly } = adjustments;
  const outside = { aliases, commonJs, missing, typesOnly };
  const lists = [job.settings.provided, request.options.external];
  const passes = checkout.once(["passes", mapKey, options, lists, extras, redirects, outside, rewrites], () => {
    const folder = newPassesFolder(context);
    writeImportMap(folder, packages, extras);
    const plugins = [
      ...(redirects.length > 0 ? [redirectPlugin(redirects, before)] : []),
      ...(Object.values(outside).some((each) => Object.keys(each).length > 0) ? [outsidePlugin(outside, before)] : []),
      ...(Object.keys(rewrites).length > 0 ? [rewritePlugin(rewrites, before)] : []),
      sdkPlugin(job.settings.node, before),
    ];
    const host = {
      stagger: checkout.once(["stagger"], () => new Stagger()),
      whileWaiting: (entries: number) => getAhead(job, packages, entries),
    };
    return new Passes(folder, { ...options, plugins }, host);
  });
  const pass = await (isAlone ? passes.alone(entry) : passes.together(entry));
  const lookups = new Lookups(packages, checkout.withDiskReadAgain(), options.conditions ?? []);
  const after = afterPasses.get(pass) ?? {
    lookups,
    examiner: new Examiner(pass, lookups, job, adjustments),
    labels: new Labels(pass, lookups),
    checks: new Map(),
  };
  afterPasses.set(pass, after);
  context.expectOutput?.(Object.values(pass.metafile.outputs).reduce((total, { bytes }) => total + bytes, 0));
  const findings = await after.examiner.examine(entry, request.source);
  await requireIntactInstalls(after, findings);
  return { ...after, entry, pass, findings, graph: new Graph(pass, entry, after.lookups), startedMs };
}

async function requireIntactInstalls(
  { lookups, checks }: AfterPass,
  { packageNames, tsconfigs }: PassFindings,
): Promise<void> {
  const names = [...packageNames, ...tsconfigs.flatMap(({ packages }) => packages.map(({ name }) => name))];
  const unchecked = new Set(names.filter((name) => !checks.has(name)));
  const check = unchecked.size > 0 ? lookups.packages.requireIntact(unchecked) : Promise.resolve();
  for (const name of unchecked) checks.set(name, check);
  await Promise.all(new Set(names.map((name) => checks.get(name))));
}

/** Undefined if the pass had all that it needs. */
function widen(setup: Setup, { pass, lookups, findings }: BundledEntry, job: BundleJob): Setup | undefined {
  const { answers, tsconfigs, externals } = findings;
  const rootsOf = (some: typeof answers): string[] => some.map(({ lockfile }) => lockfile.root);
  const hasModules = (root: string): boolean =>
    lookups.packages.installs.some(({ lockfile }) => lockfile.root === root);
  // A workspace package that is shipped needs an install too, for its own dependencies.
  const ships = (job.request.options.external ?? []).length > 0;
  const needed = rootsOf(
    answers.filter(({ locked }) => locked.kind === "packages" || (ships && locked.kind === "link")),
  );
  const failedConfigs = pass.errors.length > 0 ? tsconfigs.flatMap(({ packageFolders }) => packageFolders) : [];
  const next: Setup = {
    lockfiles: union(setup.lockfiles, rootsOf(answers)),
    installed: union(
      setup.installed,
      needed.filter((root) => !hasModules(root)),
    ),
    redirects: union(setup.redirects, findings.redirects),
    configPackages: union(setup.configPackages, failedConfigs),
    selfImporting: union(setup.selfImporting, findings.selfImporting),
    aliases: setup.aliases,
  };
  if (!isDeepStrictEqual(next, setup)) return next;
  // Versions are known only once everything is installed.
  const aliases = { ...setup.aliases, ...aliasesOf(externalsOf(externals, lookups.packages, job)) };
  return Object.keys(aliases).length > Object.keys(setup.aliases).length ? { ...setup, aliases } : undefined;
}

function union(first: readonly string[], second: readonly string[]): string[] {
  return [...new Set([...first, ...[...second].sort()])];
}
