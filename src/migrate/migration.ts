import { isTerragruntUnit } from "../system/files/terragrunt-unit.ts";
import { compareText } from "../system/text.ts";
import type { HclFile } from "../terraform/hcl/syntax/parse.ts";
import type { ConfigFile } from "../workspace/config-file.ts";
import { type FunctionReport, reportFunctions, reportUnreadFiles } from "./functions.ts";
import { distinctNotes, type Note, noteAt, type Verdict } from "./notes.ts";
import { assignPackages, type ImportedPackage } from "./packages/assign.ts";
import { addLayers } from "./packages/layers.ts";
import { packagesForNewKeys, type TableRow } from "./packages/new-keys.ts";
import { findGenerators } from "./read/generators.ts";
import type { Instance, ModuleInstance } from "./read/instance.ts";
import { isArchive, isConsumer } from "./read/kinds.ts";
import type { Layout } from "./read/layout.ts";
import type { Module } from "./read/modules.ts";
import { canTakeGuard, lacksVariable, openRoots, type RootModule, regionOf, signsOfReuse } from "./read/roots.ts";
import { type NamedUse, rewriteConsumers } from "./rewrite/consumers.ts";
import { avoidDeferredReads } from "./rewrite/deferred-reads.ts";
import { addCodeHashes, blocksForCodeHash } from "./rewrite/drift.ts";
import { Edits } from "./rewrite/edits.ts";
import { Locks } from "./rewrite/locks.ts";
import { refuseBrokenReferences } from "./rewrite/references.ts";
import { isHeldBack, retire } from "./rewrite/retire.ts";
import { addTableRows } from "./rewrite/tables.ts";
import { prepareTraffic } from "./rewrite/traffic.ts";
import { addValidations } from "./rewrite/validations.ts";
import { mayHaveNewProvider } from "./rewrite/versions.ts";
import { VARIABLE, Wiring } from "./rewrite/wiring.ts";
import { idlePackagers, takeInventory } from "./trace/inventory.ts";
import { verdictOnRemoteCall } from "./trace/remote-modules.ts";
import { findDependences } from "./trace/variables.ts";

/** Everything that adopting lambda-ship would change. Nothing has been written. */
export interface Migration {
  packages: ImportedPackage[];
  functions: FunctionReport[];
  /** The packages that each stack's root module reads, where all of them are known. */
  packagesOfStacks: Map<string, string[]>;
  /** The new text of each Terraform file that changes. */
  edited: Map<HclFile, string>;
  /** The modules that need `variable "lambda_artifacts"`, and lack it. */
  undeclared: { dir: string; isRoot: boolean }[];
  /** The root modules that have or get that variable, and lack the guard. */
  unguarded: string[];
  /** What could not be migrated. */
  remaining: Note[];
  /** What will differ afterwards, and what was left alone. */
  notes: Note[];
  /** Root modules that look as if others call them, and why. */
  reusable: { dir: string; reason: string }[];
  /** The default AWS provider's, if the root modules agree on it. */
  region: string | undefined;
}

/** The Terraform code of all root modules, as it is. */
interface Code {
  roots: { settings: RootModule; root: ModuleInstance; instances: Instance[] }[];
  /** Callees before their callers. */
  modules: Module[];
  instances: Instance[];
  locks: Locks;
}

export async function planMigration(
  rootModules: readonly RootModule[],
  config: ConfigFile,
  layout: Layout,
): Promise<Migration> {
  const code = await readCode(rootModules, config, layout);
  const { roots, modules, locks } = code;
  const found = await findPackages(code, config);
  const { edited, needsVariable, ...rewritten } = await rewrite(code, found, config);

  const migrated = [
    ...found.wired,
    ...rewritten.moved.map(({ consumer, name }): [Instance, string[]] => [consumer, [name]]),
  ];
  const verdicts = [...found.verdicts, ...rewritten.verdicts];
  const notesOf = (wanted: Verdict["status"]): Note[] =>
    verdicts.filter(({ status }) => status === wanted).map(({ note }) => note);
  const unread = modules.map(reportUnreadFiles);
  // A community module that only packages gets a verdict, but is no function.
  const ofFunctions = verdicts.filter(({ consumer }) => isConsumer(consumer) || found.remoteCalls.includes(consumer));
  const functions = [...reportFunctions(migrated, ofFunctions), ...unread.flatMap((one) => one.functions)];

  const rootOnes = [...new Set(roots.map(({ root }) => root.module))];
  const reusable = roots.flatMap(({ settings, root: { module } }) =>
    isTerragruntUnit(settings.unit ?? settings.dir) ? [] : signsOfReuse(module, locks, layout),
  );
  // A new project gets the variable for the functions that it is about to have.
  const isNew = (module: Module): boolean => functions.length === 0 && !reusable.some(({ dir }) => dir === module.dir);
  const readsVariable = ({ files, unread }: Module): boolean =>
    [...files, ...unread].some(({ text }) => text.includes(`var.${VARIABLE}`));
  const adopting = rootOnes.filter(
    (module) => needsVariable.includes(module) || readsVariable(module) || isNew(module) || !lacksVariable(module),
  );
  return {
    packages: found.packages,
    functions,
    packagesOfStacks: packagesOfStacks(code, found),
    edited,
    undeclared: [...new Set([...adopting, ...needsVariable])]
      .filter(lacksVariable)
      .map((one) => ({ dir: one.dir, isRoot: rootOnes.includes(one) })),
    unguarded: adopting.filter(canTakeGuard).map(({ dir }) => dir),
    remaining: distinctNotes([
      ...notesOf("remaining"),
      ...[found, rewritten, ...unread].flatMap((one) => one.remaining),
    ]),
    notes: distinctNotes([...notesOf("external"), ...found.notes, ...rewritten.notes]),
    reusable: [...new Map(reusable.map((one) => [one.dir, one])).values()],
    region: regionOf(roots.map(({ root }) => root)),
  };
}

function packagesOfStacks({ roots }: Code, { wired, named }: MigrationParts): Map<string, string[]> {
  const all = [...wired, ...named.map(({ consumer, name }): [Instance, string[]] => [consumer, [name]])];
  return new Map(
    roots.flatMap(({ settings: { stack }, root }) => {
      const lists = all.filter(([{ scope }]) => scope.root === root).map(([, names]) => names);
      const isKnown = lists.every(({ length }) => length > 0) && root.module.unread.length === 0;
      return stack !== null && isKnown ? [[stack, [...new Set(lists.flat())].sort(compareText)]] : [];
    }),
  );
}

async function readCode(rootModules: readonly RootModule[], config: ConfigFile, layout: Layout): Promise<Code> {
  const loaded = new Map<string, Module>();
  const opened = await openRoots(rootModules, loaded, config);
  const roots = opened.map((one) => ({ ...one, instances: one.root.allInstances() }));
  const units = rootModules.map(({ dir, unit }) => unit ?? dir);
  const locks = new Locks(
    layout,
    loaded,
    roots.map(({ root }) => root.module),
    units,
  );
  return { roots, modules: [...loaded.values()], instances: roots.flatMap(({ instances }) => instances), locks };
}

interface MigrationParts {
  packages: ImportedPackage[];
  named: NamedUse[];
  wired: [Instance, string[]][];
  rows: TableRow[];
  remoteCalls: Instance[];
  /** Each producer that some function uses or needs. */
  involved: Instance[];
  /** Those of them that a function without a package needs. */
  needed: Instance[];
  verdicts: Verdict[];
  remaining: Note[];
  notes: Note[];
}

/** Follows each function to its code, and gives that code a package. */
async function findPackages({ roots, instances }: Code, config: ConfigFile): Promise<MigrationParts> {
  const inventories = await Promise.all(roots.map((one) => takeInventory(one.instances, config.config)));
  const all = <Key extends keyof (typeof inventories)[number]>(key: Key): (typeof inventories)[number][Key] =>
    inventories.flatMap((one) => one[key] as never[]);
  const dependences = new Map(
    roots.flatMap(({ root }, index) => [...findDependences(root, inventories[index]?.uses ?? [])]),
  );
  const uses = [
    ...all("uses"),
    ...idlePackagers(instances, all("uses")).filter(({ producer }) => !isHeldBack(producer.block)),
  ];
  const deployed = Object.entries(config.config.packages).flatMap(([name, { functions }]) => (functions ? name : []));
  const wiredNames = [...all("wired").flatMap(([, names]) => names), ...deployed];
  const { packages, ...assigned } = assignPackages({
    uses,
    generators: findGenerators(instances),
    dependences,
    config,
    wired: wiredNames,
  });

  const named = packages.flatMap(({ name, uses, replaces }) =>
    uses.map((use) => {
      const { inputs = [], mayGainKeys = false } = dependences.get(use) ?? {};
      // Only a package of the user's own gets here with such a variable, and it serves every value.
      return { ...use, inputs: inputs.filter(({ alsoDecides }) => !alsoDecides), mayGainKeys, name, replaces };
    }),
  );
  const single = all("wired").flatMap(([consumer, [name, other]]) =>
    name && !other ? [[consumer, name] as const] : [],
  );
  addLayers(
    packages,
    new Map([...single, ...named.map(({ consumer, name }) => [consumer, name] as const)]),
    config.config,
  );

  // A module that only makes a zip for a function is no function itself.
  const helpers = [...assigned.needed, ...packages.flatMap(({ replaces }) => replaces)];
  const remote = all("remoteCalls").filter(({ call }) => !helpers.includes(call));
  const taken = [...wiredNames, ...packages.map(({ name }) => name)];
  const added = packagesForNewKeys(all("wired"), config, taken);
  const left = uses.filter((use) => !packages.some((one) => one.uses.includes(use)));
  const needed = [
    ...all("needed"),
    ...assigned.needed,
    ...left.flatMap(({ producer, between }) => [producer, ...between]),
  ];
  return {
    packages: [...packages, ...added.packages],
    named,
    wired: added.wired,
    rows: added.rows,
    remoteCalls: remote.map(({ call }) => call),
    involved: [...uses.map(({ producer }) => producer), ...needed],
    needed,
    verdicts: [
      ...all("verdicts"),
      ...assigned.verdicts,
      ...added.verdicts,
      ...remote.map(({ call, fetched }) => verdictOnRemoteCall(call, fetched, config, taken)),
    ],
    remaining: all("remaining"),
    notes: [...all("notes"), ...assigned.notes],
  };
}

interface Rewritten extends Pick<Migration, "edited" | "remaining" | "notes"> {
  moved: NamedUse[];
  needsVariable: Module[];
  verdicts: Verdict[];
}

/** Points each function that has a package at its artifact, and removes what made its code before. */
async function rewrite(
  { roots, modules, instances, locks }: Code,
  found: MigrationParts,
  config: ConfigFile,
): Promise<Rewritten> {
  const edits = new Edits();
  const wiring = new Wiring(edits, [...Object.keys(config.config.packages), ...found.packages.map(({ name }) => name)]);
  const onOldProvider = roots.filter(
    ({ settings, root }) => !mayHaveNewProvider(settings.unit ?? settings.dir, root.module),
  );
  const withCodeHash = blocksForCodeHash(
    instances,
    onOldProvider.flatMap((one) => one.instances),
  );
  const { moved, verdicts, notes, ...replacement } = rewriteConsumers(found.named, {
    instances,
    locks,
    wiring,
    edits,
    withCodeHash,
  });
  addCodeHashes(withCodeHash, instances, locks, edits);
  const inputs = moved.flatMap(({ inputs, name }) => inputs.map((input) => ({ ...input, name })));
  notes.push(...addValidations(inputs, edits));

  const stuck = found.named.filter((use) => !moved.includes(use));
  const busy = new Set([
    ...found.needed,
    ...stuck.flatMap(({ producer, between, replaces }) => [producer, ...between, ...replaces]),
  ]);
  const { isGone, ...retired } = retire({ modules, instances, moved, busy, ...replacement, locks, wiring, edits });
  const functions = [...found.wired.map(([consumer]) => consumer), ...moved.map(({ consumer }) => consumer)];
  notes.push(
    ...retired.notes,
    ...avoidDeferredReads(new Set(functions.map(({ block }) => block)), isGone, locks, edits),
  );

  const packaged = [...found.wired, ...moved.map(({ consumer, name }): [Instance, string[]] => [consumer, [name]])];
  notes.push(...prepareTraffic(packaged, config.config, { instances, locks, edits }));

  const involved = new Set(found.involved.map(({ block }) => block));
  for (const block of modules.flatMap(({ blocks }) => blocks)) {
    const isBystander = isArchive(block) && !involved.has(block) && !isHeldBack(block) && !isGone(block);
    if (isBystander) notes.push(noteAt(block, undefined, "it feeds no Lambda, and is left alone"));
  }
  const remaining = [...retired.remaining, ...addTableRows(found.rows, locks, edits)];
  const needsVariable = wiring.passDown(modules, instances);
  const edited = await edits.results();
  await refuseBrokenReferences(modules, edited);
  return { edited, moved, needsVariable, verdicts, remaining, notes };
}
