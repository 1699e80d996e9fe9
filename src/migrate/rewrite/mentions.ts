import { basename } from "node:path";
import { type Environment, evaluate } from "../../terraform/hcl/evaluate/evaluate.ts";
import { symbolOf, Unknown } from "../../terraform/hcl/evaluate/values.ts";
import { type Reference, referencesIn, targetOf } from "../../terraform/hcl/syntax/nodes.ts";
import type { HclBody, HclNode } from "../../terraform/hcl/syntax/parse.ts";
import { wordsOf } from "../read/generators.ts";
import type { Instance, ModuleInstance } from "../read/instance.ts";
import { isArchive } from "../read/kinds.ts";
import type { Block, Module } from "../read/modules.ts";
import type { Place } from "./edits.ts";

/** One place where a block needs something that a module declares. */
export interface Mention extends Place {
  from: Block;
  /** Where the thing is declared, and its address there. */
  module: Module;
  target: string;
  /** Undefined when only the path of an archive's zip is named. */
  reference?: Reference;
  /** Whether it stands in `depends_on`. */
  isOrdering: boolean;
}

export function referencesOf(module: Module): Mention[] {
  return module.blocks.flatMap((from) => {
    const ordering = from.attributes.get("depends_on")?.node;
    return referencesIn(from.node).flatMap((reference) => {
      const { node } = reference;
      const isOrdering = !!ordering && ordering.startIndex <= node.startIndex && node.endIndex <= ordering.endIndex;
      const mention = { file: from.file, node, from, module, target: targetOf(reference), reference, isOrdering };
      const callee = module.declared.get(mention.target)?.callee;
      if (!callee || (isOrdering && reference.names.length === 2)) return [mention];
      // A module that is used as a whole may be asked for any of its outputs.
      const outputs = [...callee.declared.keys()].filter((address) => address.startsWith("output."));
      const named = outputs.filter((address) => reference.names.slice(2).includes(address.slice("output.".length)));
      return [
        mention,
        ...(named.length > 0 ? named : outputs).map((target) => ({ ...mention, module: callee, target })),
      ];
    });
  });
}

/** Finds what reads the zips of `archives` by their path, with no reference that Terraform could see. */
export function pathMentions(archives: readonly Instance[], instances: readonly Instance[]): Mention[] {
  const zips = archives.map((archive) => ({ archive, path: archive.scope.pathOf(archive.given("output_path") ?? "") }));
  const mentions: Mention[] = [];
  const inspect = (from: Block, nodes: readonly HclNode[], scope: ModuleInstance, environment: Environment): void => {
    const runsCommands = from.blocks.some(({ type }) => type === "provisioner");
    for (const node of nodes) {
      const value = /["<]|\b(var|local|each)\./.test(node.text) && evaluate(node, environment);
      if (typeof value !== "string" && !(value instanceof Unknown)) continue;
      const paths = [symbolOf(value), ...wordsOf(symbolOf(value))].map((word) => scope.pathOf(word));
      for (const { archive, path } of zips) {
        // A command may change its folder before it names the file.
        const isNamed = paths.some((other) => other === path || (runsCommands && basename(other) === basename(path)));
        if (!isNamed || archive.scope.root !== scope.root) continue;
        const { module, address } = archive.block;
        mentions.push({ file: from.file, node, from, module, target: address, isOrdering: false });
      }
    }
  };
  if (zips.length === 0) return [];
  for (const { block, scope, environment, child } of instances) {
    const nodes = child ? fileReadsIn(block.node) : valuesOf(block, isArchive(block) ? "output_path" : "");
    inspect(block, nodes, scope, environment);
  }
  for (const scope of new Set(instances.map((instance) => instance.scope))) {
    for (const block of scope.module.blocks.filter(({ type }) => type === "locals")) {
      inspect(block, fileReadsIn(block.node), scope, scope.environment());
    }
  }
  return mentions;
}

function valuesOf({ attributes, blocks }: HclBody, except: string): HclNode[] {
  const own = [...attributes.values()].filter(({ name }) => ![except, "description", "for_each"].includes(name));
  return [
    ...own.flatMap(({ node }) => node.descendantsOfType("expression")),
    ...blocks.flatMap((block) => valuesOf(block, except)),
  ];
}

/** Locals and module arguments only pass a path along, unless they read the file. */
function fileReadsIn(node: HclNode): HclNode[] {
  return node.descendantsOfType("function_call").filter(({ text }) => text.startsWith("file"));
}
