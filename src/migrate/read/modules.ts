import { readFileSync } from "node:fs";
import { ShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files/paths.ts";
import { type HclAttribute, type HclBlock, type HclFile, lineOf, parseHcl } from "../../terraform/hcl/syntax/parse.ts";
import { filesOfModule, localModuleFolder } from "../../terraform/modules.ts";

/** A top-level block. */
export interface Block extends HclBlock {
  /** As a reference names it: `data.archive_file.api`, `var.name`, `module.api`. An output is `output.name`. */
  address: string;
  /** The type of a resource or data source, else "". */
  kind: string;
  name: string;
  file: HclFile;
  module: Module;
  /** The local module that a `module` block calls. */
  callee?: Module;
}

/** A folder of Terraform files, however often it is called. */
export interface Module {
  dir: string;
  files: HclFile[];
  blocks: Block[];
  declared: Map<string, Block>;
  locals: Map<string, { attribute: HclAttribute; block: Block }>;
  /** Override and JSON files. They are not evaluated, so whatever they name is left as it is. */
  unread: { path: string; text: string }[];
  /** The blocks that call it. */
  calls: Block[];
}

const PREFIXES: Readonly<Record<string, string[]>> = { resource: [], variable: ["var"] };

export function addressOf({ type, labels }: HclBlock): string {
  return [...(PREFIXES[type] ?? [type]), ...labels].join(".");
}

/** The `source` of a module call, which Terraform requires to be a plain string. */
export function sourceOf(block: HclBlock): string {
  return block.attributes.get("source")?.value.text.slice(1, -1).replaceAll("\\\\", "/") ?? "";
}

/** The override or JSON file that holds `name` as a word. */
export function unreadMention({ unread }: Module, name: string): string | undefined {
  return unread.find(({ text }) => text.split(/[^\p{L}\p{N}_-]+/u).includes(name))?.path;
}

/** Parses the module in `dir` and the local modules that it calls, each once, into `loaded`. */
export async function loadModule(dir: string, loaded: Map<string, Module>, callers: string[] = []): Promise<Module> {
  const known = loaded.get(dir);
  if (known) return known;
  const module: Module = { dir, files: [], blocks: [], declared: new Map(), locals: new Map(), unread: [], calls: [] };
  for (const { path, isJson, isOverride, isTofu, hasTwin } of filesOfModule(dir)) {
    if (isJson || isOverride || (isTofu && hasTwin)) {
      module.unread.push({ path, text: readFileSync(path, "utf8") });
    } else {
      addFile(module, await parseHcl(path));
    }
  }
  for (const block of module.blocks) {
    const real = block.type === "module" && localModuleFolder(dir, sourceOf(block));
    if (!real) continue;
    if ([...callers, dir].includes(real)) throw invalid(block, `${block.address} calls itself`, "correct its source");
    block.callee = await loadModule(real, loaded, [...callers, dir]);
    block.callee.calls.push(block);
  }
  loaded.set(dir, module);
  return module;
}

function addFile(module: Module, file: HclFile): void {
  module.files.push(file);
  for (const parsed of file.blocks) {
    const { type, labels } = parsed;
    const address = addressOf(parsed);
    const kind = type === "resource" || type === "data" ? (labels[0] ?? "") : "";
    const block: Block = { ...parsed, address, kind, name: labels.at(-1) ?? "", file, module };
    module.blocks.push(block);
    if (type === "locals") {
      for (const attribute of block.attributes.values()) module.locals.set(attribute.name, { attribute, block });
    } else if (kind !== "" || ["variable", "output", "module"].includes(type)) {
      if (module.declared.has(address)) throw invalid(block, `${address} is declared twice`, "remove or rename one");
      module.declared.set(address, block);
    }
  }
}

function invalid({ file, node }: Block, fault: string, fix: string): ShipError {
  return new ShipError({ code: "hcl-invalid", message: `${displayPath(file.path)}:${lineOf(node)}: ${fault}`, fix });
}
