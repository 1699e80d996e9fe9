import { resolve } from "node:path";
import { displayPath } from "../../system/files/paths.ts";
import { shellWord } from "../../system/text.ts";
import { asList, asText, entriesOf, orUnknown } from "../../terraform/hcl/evaluate/convert.ts";
import { evaluate } from "../../terraform/hcl/evaluate/evaluate.ts";
import { symbolOf, Unknown, type Value } from "../../terraform/hcl/evaluate/values.ts";
import { blocksOf } from "../../terraform/hcl/syntax/nodes.ts";
import { type HclBlock, lineOf } from "../../terraform/hcl/syntax/parse.ts";
import type { Instance } from "./instance.ts";
import { isArchive } from "./kinds.ts";

/** Something that may write files while Terraform runs, which is after `build` has looked for them. */
export interface Generator {
  instance: Instance;
  /** Undefined for a `local_file` or an archive. */
  script: Script | undefined;
  /** The paths that it names. */
  paths: string[];
}

/** What a `local-exec` provisioner or an `external` data source runs. */
export interface Script {
  /** With a symbol for each part that is not known. */
  text: string;
  folder: string;
  /** All that it takes to run it, if that is known. */
  invocation: { run: string; env: Record<string, string> } | Unknown;
}

export function findGenerators(instances: readonly Instance[]): Generator[] {
  return instances.flatMap((instance): Generator[] => {
    const { block, scope } = instance;
    const writes = (name: string): Generator[] => [
      { instance, script: undefined, paths: [scope.pathOf(instance.argument(name) ?? "")] },
    ];
    if (block.type === "resource" && /^local_(sensitive_)?file$/.test(block.kind)) return writes("filename");
    if (isArchive(block)) return writes("output_path");
    return scriptsOf(instance).map((script) => {
      const env = script.invocation instanceof Unknown ? [] : Object.values(script.invocation.env);
      const named = [...wordsOf(script.text), ...env].map((word) => resolve(script.folder, word));
      return { instance, script, paths: [script.folder, ...named] };
    });
  });
}

export function scriptsOf(instance: Instance): Script[] {
  const { block } = instance;
  if (block.kind === "external") return block.name === "lambda_ship" ? [] : [readScript(instance, block)];
  return blocksOf(block, "provisioner")
    .filter(({ labels, attributes }) => labels[0] === "local-exec" && attributes.get("when")?.value.text !== "destroy")
    .map((step) => readScript(instance, step));
}

function readScript({ scope, environment }: Instance, { attributes }: HclBlock): Script {
  const read = (name: string): Value => {
    const node = attributes.get(name)?.value;
    return node ? evaluate(node, environment) : null;
  };
  const [command, program] = [read("command"), read("program")];
  const invocation = orUnknown(() => {
    if (attributes.has("query")) return new Unknown("it reads a query");
    asText(read("working_dir") ?? ".");
    const interpreter = asList(program ?? read("interpreter") ?? []).map(asText);
    const words = command === null ? interpreter : [...interpreter, asText(command)];
    const isPlainShell = interpreter.length === 0 || /^(\/bin\/)?sh -c$/.test(words.slice(0, -1).join(" "));
    const run = isPlainShell ? (words.at(-1) ?? "") : words.map(shellWord).join(" ");
    const variables = entriesOf(read("environment") ?? new Map()).map((entry) => entry.map(asText));
    return { run: run.replaceAll("\r\n", "\n").trim(), env: Object.fromEntries(variables) };
  });
  const words = Array.isArray(program) ? program.map(symbolOf) : [symbolOf(command ?? program)];
  const text = words[1] === "-c" ? (words[2] ?? "") : words.join(" ");
  return { text, folder: scope.pathOf(read("working_dir") ?? "."), invocation };
}

export function wordsOf(command: string): string[] {
  return command.split(/[\s"';&|()=,[\]{}]+/).filter((word) => word !== "");
}

/** Whether running commands is all that a block does, so that it can go once a package has taken them over. */
export function onlyRunsScripts({ block }: Instance): boolean {
  const isOther = ({ labels, attributes }: HclBlock): boolean => labels[0] !== "local-exec" || attributes.has("when");
  return /^(null_resource|terraform_data|external)$/.test(block.kind) && !blocksOf(block, "provisioner").some(isOther);
}

/** `null_resource.build (main.tf:5)` */
export function describe({ block }: Instance): string {
  return `${block.address} (${displayPath(block.file.path)}:${lineOf(block.node)})`;
}
