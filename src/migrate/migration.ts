import { dirname } from "node:path";
import type { HclFile } from "../hcl/syntax/parse.ts";
import type { ConfigFile } from "../workspace/config-file.ts";
import { distinctNotes, type Note, noteAt } from "./notes.ts";
import { assignPackages, type ImportedPackage } from "./packages/assign.ts";
import { findGenerators } from "./packages/generators.ts";
import type { ModuleInstance } from "./read/instance.ts";
import { isArchive } from "./read/kinds.ts";
import type { Module } from "./read/modules.ts";
import {
  canTakeGuard,
  lacksVariable,
  openRoot,
  type RootModule,
  refuseCalledRoot,
  regionOf,
  signsOfReuse,
} from "./read/roots.ts";
import { rewriteConsumers } from "./rewrite/consumers.ts";
import { addCodeHashes, blocksForCodeHash, locksNewProvider } from "./rewrite/drift.ts";
import { Edits } from "./rewrite/edits.ts";
import { Locks } from "./rewrite/locks.ts";
import { isHeldBack, retire } from "./rewrite/retire.ts";
import { Wiring } from "./rewrite/wiring.ts";
import { idlePackagers, takeInventory, unreadArchives } from "./trace/inventory.ts";

/** Everything that adopting lambda-ship would change. Nothing has been written. */
export interface Migration {
  packages: ImportedPackage[];
  /** The new text of each Terraform file that changes. */
  edited: Map<HclFile, string>;
  /** The modules that lack `variable "lambda_artifacts"`. */
  undeclared: { dir: string; isRoot: boolean }[];
  /** The root modules that lack the guard. */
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

export async function planMigration(rootModules: readonly RootModule[], config: ConfigFile): Promise<Migration> {
  const loaded = new Map<string, Module>();
  const roots: ModuleInstance[] = [];
  for (const root of rootModules) roots.push(await openRoot(root, loaded, Object.keys(config.config.packages)));
  const rootOnes = roots.map(({ module }) => module);
  for (const module of rootOnes) refuseCalledRoot(module);
  const modules = [...loaded.values()];
  const locks = new Locks(dirname(config.path), loaded, rootOnes);

  const byRoot = roots.map((root) => root.allInstances());
  const instances = byRoot.flat();
  const inventories = byRoot.map(takeInventory);
  const uses = inventories.flatMap((found) => found.uses);
  const suspects = inventories.flatMap((found) => found.suspects);
  const idle = idlePackagers(instances, uses).filter(({ block }) => !isHeldBack(block));
  const { packages, ...imported } = assignPackages(
    [...uses, ...idle.map((packager) => ({ consumer: packager, producer: packager }))],
    findGenerators(instances),
    config,
    inventories.flatMap(({ wired }) => wired),
  );

  const edits = new Edits();
  const wiring = new Wiring(edits, [...Object.keys(config.config.packages), ...packages.map(({ name }) => name)]);
  const named = packages.flatMap(({ name, uses }) => uses.map((use) => ({ ...use, name })));
  const onOldProvider = rootModules.flatMap(({ dir, unit }, index) =>
    locksNewProvider(unit ?? dir) ? [] : (byRoot[index] ?? []),
  );
  const withCodeHash = blocksForCodeHash(instances, onOldProvider);
  const rewritten = rewriteConsumers(named, instances, locks, wiring, edits, withCodeHash);
  addCodeHashes(withCodeHash, instances, locks, edits);
  const { moved, replaced } = rewritten;
  const stuck = uses.filter(({ consumer }) => !moved.some((use) => use.consumer.block === consumer.block));
  const busy = new Set([...suspects, ...stuck.flatMap(({ producer, upload }) => [producer, upload ?? producer])]);
  const retired = retire({ modules, instances, moved, busy, replaced, locks, wiring, edits });
  const needy = new Set([...rootOnes, ...wiring.passDown(modules, instances)]);

  const involved = new Set([...uses.map(({ producer }) => producer), ...suspects].map(({ block }) => block));
  const bystanders = modules.flatMap(({ blocks }) => blocks).filter((one) => isArchive(one) && !involved.has(one));
  const reports = [...inventories, imported, rewritten, retired];
  return {
    packages,
    edited: await edits.results(),
    undeclared: [...needy].filter(lacksVariable).map((one) => ({ dir: one.dir, isRoot: rootOnes.includes(one) })),
    unguarded: [...new Set(rootOnes)].filter(canTakeGuard).map(({ dir }) => dir),
    remaining: distinctNotes([...reports.flatMap((one) => one.remaining), ...modules.flatMap(unreadArchives)]),
    notes: distinctNotes([
      ...reports.flatMap((one) => one.notes),
      ...bystanders.flatMap((one) =>
        isHeldBack(one) ? [] : noteAt(one, undefined, "it feeds no Lambda, and is left alone"),
      ),
    ]),
    reusable: rootOnes
      .filter((_, index) => rootModules[index]?.unit === undefined)
      .flatMap((module) => signsOfReuse(module, locks).map((reason) => ({ dir: module.dir, reason }))),
    region: regionOf(roots),
  };
}
