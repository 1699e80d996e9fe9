import { readFileSync } from "node:fs";
import { codeOf } from "../../system/errors.ts";
import { decodeText } from "../../system/files/read.ts";
import { type HclAttribute, type HclBlock, type HclBody, parseHcl } from "../hcl/syntax/parse.ts";
import { filesOfModule, installedModuleFolders, localModuleFolder } from "../modules.ts";
import type { Plan } from "../plan/plan.ts";
import type { ConfigModule } from "../plan/schema.ts";
import { outlineOf } from "./outline.ts";

export interface SourceBlock extends HclBody {
  /** True if it is only the plan's outline of the block, without dynamic blocks and lifecycle. */
  isOutline: boolean;
}

export interface ModuleSource {
  /** By `aws_subnet.main`, `data.aws_vpc.main`, `module.api`, `variable.name` or `output.arn`. */
  blocks: Map<string, SourceBlock>;
  locals: Map<string, HclAttribute>;
  children: Map<string, ModuleSource>;
}

/** The configuration of a plan: its HCL where that is at hand, and else the outline that the plan has of it. */
export function loadConfiguration(plan: Plan, rootModule: string): Promise<ModuleSource> {
  const rootDir = plan.moduleCopy ?? rootModule;
  const installed = installedModuleFolders(rootDir);
  const folders = new Map<string, Promise<HclBlock[]>>();

  const load = async (config: ConfigModule, dir: string | undefined, path: string[]): Promise<ModuleSource> => {
    const module: ModuleSource = { blocks: new Map(), locals: new Map(), children: new Map() };
    if (dir !== undefined && !folders.has(dir)) folders.set(dir, readFolder(dir, plan.isOpenTofu));
    for (const block of (dir !== undefined && (await folders.get(dir))) || []) addBlock(module, block);
    for (const [key, text] of outlineOf(config)) {
      const [block] = module.blocks.has(key) ? [] : await parseLeniently("outline", text);
      if (block) module.blocks.set(key, { ...block, isOutline: true });
    }
    for (const [name, { source = "", module: child = {} }] of Object.entries(config.module_calls ?? {})) {
      const childDir = (dir && localModuleFolder(dir, source)) ?? installed.get([...path, name].join("."));
      module.children.set(name, await load(child, childDir, [...path, name]));
    }
    return module;
  };
  return load(plan.json.configuration?.root_module ?? {}, rootDir, []);
}

async function readFolder(dir: string, isOpenTofu: boolean): Promise<HclBlock[]> {
  const blocks: HclBlock[] = [];
  for (const { path, isJson, isTofu, hasTwin } of filesOfModule(dir)) {
    const isRead = isOpenTofu ? isTofu || !hasTwin : !isTofu;
    if (isRead && !isJson) blocks.push(...(await parseLeniently(path, decodeText(readFileSync(path), path))));
  }
  return blocks;
}

/** Terraform accepted these files, so where our parser does not, the outline stands in. */
async function parseLeniently(name: string, text: string): Promise<HclBlock[]> {
  try {
    return (await parseHcl(name, text)).blocks;
  } catch (error) {
    if (codeOf(error) === "hcl-invalid") return [];
    throw error;
  }
}

/** The name of a nested block, whether it is written out or dynamic. */
export function nestedName({ type, labels }: HclBlock): string {
  return type === "dynamic" ? (labels[0] ?? "") : type;
}

function addBlock({ blocks, locals }: ModuleSource, block: HclBlock): void {
  if (block.type === "locals") {
    for (const [name, attribute] of block.attributes) locals.set(name, attribute);
    return;
  }
  const key = (block.type === "resource" ? block.labels : [block.type, ...block.labels]).join(".");
  const base = blocks.get(key);
  const overridden = block.blocks.map(nestedName);
  blocks.set(key, {
    attributes: new Map([...(base?.attributes ?? []), ...block.attributes]),
    blocks: [...(base?.blocks ?? []).filter((nested) => !overridden.includes(nestedName(nested))), ...block.blocks],
    isOutline: false,
  });
}
