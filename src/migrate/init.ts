import { join } from "node:path";
import type { CreatedBucket } from "../store/s3/create-bucket.ts";
import { ShipError } from "../system/errors.ts";
import { displayPath, isWithin } from "../system/files/paths.ts";
import { type Host, warn } from "../system/progress.ts";
import { compareText, quote } from "../system/text.ts";
import { CONFIG_NAMES, type ConfigFile } from "../workspace/config-file.ts";
import { leastRisky } from "../workspace/least-risky.ts";
import { chooseStack } from "../workspace/load.ts";
import { readPackages } from "../workspace/packages.ts";
import { requireStack, StackSettings } from "../workspace/stack-settings.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { FunctionReport } from "./functions.ts";
import { type Migration, planMigration } from "./migration.ts";
import { type Missing, missingSources } from "./next-step.ts";
import type { Note } from "./notes.ts";
import type { Entry } from "./packages/entry.ts";
import { discoverRoots, noRootModule, notesOnOthers } from "./read/discovery.ts";
import { Layout } from "./read/layout.ts";
import type { RootModule } from "./read/roots.ts";
import { withCompile } from "./write/compile.ts";
import { condense } from "./write/condense.ts";
import { ConfigDraft } from "./write/config-draft.ts";
import { type FileChange, refuseUncommitted, withoutUndo, writeChanges } from "./write/file-changes.ts";
import { guardFile, ignoreGuardFile } from "./write/guard.ts";
import { settleRootModules, unitsWithoutBucket } from "./write/root-modules.ts";
import { listPackages } from "./write/stacks.ts";
import { gitignore, variableFile } from "./write/starter-files.ts";

export interface InitOptions {
  config?: string | object | undefined;
  /** Whose store `bucket` and `createBucket` are about. */
  stack?: string | undefined;
  /** Root modules, from the working directory. Default: those that reach a function. */
  terraform?: readonly string[] | undefined;
  write?: boolean | undefined;
  bucket?: string | undefined;
  createBucket?: boolean | undefined;
}

export interface InitOutcome {
  configFile: string;
  /** The packages that stand for some block of Terraform, and the addresses of those blocks. */
  packages: { name: string; isNew: boolean; from: string[] }[];
  /** The stack to build next: the chosen one, else the first. */
  stack: string | null;
  /** With that stack chosen, if the config has a package. */
  workspace: Workspace | undefined;
  written: FileChange[];
  /** What `--write` would do. */
  proposed: FileChange[];
  functions: FunctionReport[];
  remaining: Note[];
  notes: Note[];
  bucket: CreatedBucket | undefined;
  /** The files among `proposed` that `--write` would refuse. */
  uncommitted: string[];
  /** What the next stack's packages take, and something else must make first. */
  missing: Missing[];
}

export async function init(options: InitOptions, host: Host): Promise<InitOutcome> {
  const { draft, layout } = await openWorkspace(options);
  const roots = await settleRootModules(draft, options.terraform ?? [], layout);
  if (roots.length === 0 && draft.isNew && options.bucket === undefined) throw noRootModule(layout, draft.root);
  const migration = await planMigration(roots, draft.parse(), layout);
  const packages = migration.packages.toSorted((a, b) => compareText(a.name, b.name));
  await addPackages(draft, packages);
  const newStacks = roots.flatMap(({ stack, isNew }) => (isNew && stack) || []);
  listPackages(draft, migration.packagesOfStacks, newStacks);
  const stack = options.stack ?? null;
  if (stack !== null) requireStack(draft.parse(), stack);
  if (options.bucket !== undefined) draft.setBucket(options.bucket, migration.region, stack);
  draft.addRegionalBuckets(stack);
  const config = draft.parse();
  const configured = readPackages(config);
  const hasPackages = configured.length > 0;

  const hasGuard = config.config.guard !== false;
  const unguarded = hasGuard ? migration.unguarded : [];
  const tfvarsFolders = hasGuard ? [...new Set(roots.map(({ dir, unit }) => unit ?? dir))] : [];
  const terraform = terraformChanges({ ...migration, unguarded });
  const isOnlyProposed = !options.write && terraform.every(({ needsWrite }) => needsWrite);
  const ignores = ignoreGuardFile(gitignore(draft.root), draft.root, tfvarsFolders, { needsWrite: isOnlyProposed });
  const changes = [draft.change(), ...ignores, ...terraform].filter(({ before, after }) => before !== after);
  const written = changes.filter(({ needsWrite }) => options.write || !needsWrite);
  const proposed = changes.filter((change) => !written.includes(change));
  const { dirty: uncommitted } = await withoutUndo(proposed);
  await refuseUncommitted(written, host);
  warnOfReuse(migration, host);
  const nextStack = stack ?? firstStack(roots, migration);
  const workspace = hasPackages ? chooseStack(config, configured, nextStack, host) : undefined;
  const bucket = options.createBucket ? await createBucket(config, stack, host) : undefined;
  writeChanges(written);

  const taken = roots.map(({ dir, unit }) => unit ?? dir);
  return {
    configFile: draft.path,
    packages: packages.map(({ name, entry, uses, from }) => ({
      name,
      isNew: entry !== undefined,
      from: from ?? [...new Set(uses.map(({ producer }) => producer.address))],
    })),
    stack: nextStack,
    workspace,
    written,
    proposed,
    functions: migration.functions.toSorted(
      (a, b) => compareText(a.path, b.path) || a.line - b.line || compareText(a.address, b.address),
    ),
    remaining: migration.remaining,
    notes: [...migration.notes, ...unitsWithoutBucket(roots, config), ...notesOnOthers(layout, draft.root, taken)],
    bucket,
    uncommitted,
    missing: workspace ? missingSources(workspace, layout.top) : [],
  };
}

/** A new config goes where it is found from each of its root modules. */
async function openWorkspace({ config, terraform = [] }: InitOptions): Promise<{ draft: ConfigDraft; layout: Layout }> {
  if (typeof config === "object")
    throw new ShipError({ code: "usage", message: "init writes a config file", fix: "give config as a path" });
  const draft = new ConfigDraft(config);
  const layout = await Layout.survey(draft.root);
  const isFree = draft.isNew && config === undefined && terraform.length === 0;
  const spreads = isFree && discoverRoots(layout, draft.root).some((dir) => !isWithin(draft.root, dir));
  if (!spreads) return { draft, layout };
  return { draft: new ConfigDraft(join(layout.top, CONFIG_NAMES[0])), layout };
}

/** Of those that have a package, the one where a mistake costs least. */
function firstStack(roots: readonly RootModule[], { packagesOfStacks }: Migration): string | null {
  const stacks = roots.flatMap(({ stack }) => stack ?? []);
  const useful = stacks.filter((stack) => packagesOfStacks.get(stack)?.length !== 0);
  const fallback = roots.some(({ stack }) => stack === null) ? null : (stacks[0] ?? null);
  return leastRisky(useful) ?? fallback;
}

export async function addPackages(
  draft: ConfigDraft,
  packages: readonly { name: string; entry: Entry | undefined }[],
): Promise<void> {
  const entries = new Map<string, Entry>();
  for (const { name, entry } of packages) if (entry) entries.set(name, draft.isNew ? await withCompile(entry) : entry);
  const condensed = condense(entries, draft.parse());
  if (Object.keys(condensed.defaults).length > 0) draft.add(["defaults"], condensed.defaults);
  for (const [name, entry] of condensed.packages) draft.add(["packages", name], entry);
}

function warnOfReuse({ reusable }: Migration, host: Host): void {
  for (const { dir, reason } of reusable) {
    const consequence = "callers outside this migration would have to pass lambda_artifacts";
    warn(
      host,
      "reusable-module",
      `${quote(displayPath(dir))} looks like a module that others call (${reason}); ${consequence}`,
    );
  }
}

function terraformChanges({ edited, undeclared, unguarded }: Migration): FileChange[] {
  const edits = [...edited].map(([{ path, text }, after]) => ({
    path,
    before: text,
    after: after.trim() === "" ? undefined : after,
    needsWrite: true,
  }));
  // The variable has no default, so declaring it before the edits are made would stop every plan.
  const declarations = undeclared
    .map(({ dir, isRoot }) => variableFile(dir, isRoot, edits))
    .map((change) => ({ ...change, needsWrite: change.needsWrite || edits.length > 0 }));
  const guards = unguarded.map((dir) => guardFile(dir, [...edits, ...declarations]));
  return [...new Map([...edits, ...declarations, ...guards].map((change) => [change.path, change])).values()].sort(
    (a, b) => compareText(a.path, b.path),
  );
}

export async function createBucket(config: ConfigFile, stack: string | null, host: Host): Promise<CreatedBucket> {
  const store = new StackSettings(config, stack).store(".");
  if (store.kind !== "s3")
    throw new ShipError({
      code: "usage",
      message: "--create-bucket has no bucket to create",
      fix: "add --bucket NAME",
    });
  const buckets = await import("../store/s3/create-bucket.ts");
  const home = await buckets.createBucket(store);
  for (const regional of store.regions ?? []) {
    const { bucket, region, isNew } = await buckets.createBucket(regional);
    if (isNew) host.notify({ type: "text", text: `Created the bucket ${bucket} in ${region}.` });
  }
  return home;
}
