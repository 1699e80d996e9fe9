import { resolve } from "node:path";
import { displayPath, isWithin } from "../../files/paths.ts";
import { evaluate } from "../../hcl/evaluate/evaluate.ts";
import { symbolOf } from "../../hcl/evaluate/values.ts";
import { blocksOf, referencesIn, targetOf } from "../../hcl/syntax/nodes.ts";
import { type HclBlock, lineOf } from "../../hcl/syntax/parse.ts";
import type { Instance } from "../read/instance.ts";
import { isArchive } from "../read/kinds.ts";
import type { Block } from "../read/modules.ts";
import { type Builder, NPM_INSTALL, Obstacle, type Recipe, SOME_COMMAND } from "./recipe.ts";

/** Something that may write files while Terraform runs, which is after `build` has looked for them. */
export interface Generator {
  instance: Instance;
  /** Undefined for a `local_file` or an archive. */
  command: string | undefined;
  /** The paths that it names. */
  paths: string[];
}

const BUILDERS: readonly [RegExp, Builder][] = [
  [/\b(esbuild|tsc|webpack)\b|\b(npm|yarn|pnpm)\b[^&;\n]*\bbuild\b/, "node"],
  [/\b(npm|pnpm)\b[^&;\n]*\s(ci|install|i)\b|\byarn\b/, NPM_INSTALL],
  [/\b(pip[\d.]*|poetry|pipenv)\b[^&;\n]*\s(install|export)\b|\buv (sync|export)\b/, "python"],
  [/\bgo\b[^&;\n]*\sbuild\b/, "go"],
];

export function findGenerators(instances: readonly Instance[]): Generator[] {
  return instances.flatMap((instance): Generator[] => {
    const { block, scope, environment } = instance;
    const read = ({ attributes }: HclBlock, name: string): string => {
      const node = attributes.get(name)?.value;
      return node ? symbolOf(evaluate(node, environment)) : "";
    };
    if (block.type === "resource" && /^local_(sensitive_)?file$/.test(block.kind)) {
      return [{ instance, command: undefined, paths: [scope.pathOf(read(block, "filename"))] }];
    }
    if (isArchive(block)) return [{ instance, command: undefined, paths: [scope.pathOf(read(block, "output_path"))] }];
    const provisioners = blocksOf(block, "provisioner").filter(
      ({ labels, attributes }) => labels[0] === "local-exec" && attributes.get("when")?.value.text !== "destroy",
    );
    return (block.kind === "external" ? [block] : provisioners).map((step) => {
      const command = read(step, "command") || wordsOf(read(step, "program")).join(" ");
      const folder = scope.pathOf(read(step, "working_dir"));
      const named = wordsOf(`${command} ${read(step, "environment")}`).map((word) => resolve(folder, word));
      return { instance, command, paths: [folder, ...named] };
    });
  });
}

export function wordsOf(command: string): string[] {
  return command.split(/[\s"';&|()=,[\]{}]+/).filter((word) => word !== "");
}

/** Refuses a source that Terraform itself fills, since a package of it would lack those files. */
export function refuseGenerated(producer: Instance, recipe: Recipe, generators: readonly Generator[]): void {
  const sources = recipe.sources.flatMap((source) => ("from" in source ? source.from : []));
  const awaited = prerequisitesOf(producer);
  const related = generators.filter(({ instance, command, paths }) => {
    const namesSource = paths.some((path) => sources.some((source) => isWithin(source, path)));
    const isAwaited = awaited.some(([{ scope }, block]) => isPartOf(instance, scope, block));
    // Another archive's zip may lie in the source by accident.
    if (command === undefined) return namesSource && (isAwaited || !isArchive(instance.block));
    // Every word of every command would be a path inside a source that holds the root module.
    const holdsRoot = sources.some((source) => isWithin(source, producer.scope.root.module.dir));
    return sources.length > 0 && (isAwaited || (namesSource && (!holdsRoot || builderFor(command) !== undefined)));
  });
  const generator = related.find(({ command }) => builderFor(command ?? "")) ?? related[0];
  if (generator === undefined) return;

  const { instance, command } = generator;
  const who = `${instance.block.address} (${displayPath(instance.block.file.path)}:${lineOf(instance.block.node)})`;
  if (command === undefined) throw new Obstacle(producer, undefined, `${who} writes a file into its source`, recipe);
  const build = builderFor(command);
  const name = typeof build === "string" ? build : (build?.use ?? "command");
  const reason = `${who} ${build ? "installs or builds into" : "runs a command that may change"} its source; the ${name} builder replaces that`;
  throw new Obstacle(producer, "depends_on", reason, { ...recipe, build: build ?? SOME_COMMAND });
}

function builderFor(command: string): Builder | undefined {
  return BUILDERS.find(([pattern]) => pattern.test(command))?.[1];
}

/** The blocks that a producer names in its `depends_on` or its source, and that the calls above it wait for. */
function prerequisitesOf(producer: Instance): [Instance, Block][] {
  const found: [Instance, Block][] = [];
  for (let from: Instance | undefined = producer; from; from = from.scope.call) {
    for (const { name, value } of from.block.attributes.values()) {
      if (name !== "depends_on" && !(from === producer && name.startsWith("source"))) continue;
      for (const reference of referencesIn(value)) {
        const block = from.block.module.declared.get(targetOf(reference));
        if (block) found.push([from, block]);
      }
    }
  }
  return found;
}

function isPartOf(instance: Instance | undefined, scope: Instance["scope"], block: Block): boolean {
  if (instance === undefined) return false;
  return (instance.scope === scope && instance.block === block) || isPartOf(instance.scope.call, scope, block);
}
