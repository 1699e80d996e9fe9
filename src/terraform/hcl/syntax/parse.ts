import { readFileSync } from "node:fs";
import { Language, type Node, Parser } from "web-tree-sitter";
import { ShipError } from "../../../system/errors.ts";
import { displayPath, distFile } from "../../../system/files/paths.ts";

/** A node of tree-sitter-hcl's syntax tree. `startIndex` and `endIndex` are offsets into `HclFile.text`. */
export type HclNode = Node;

export interface HclAttribute {
  name: string;
  /** The whole `name = value`. */
  node: HclNode;
  value: HclNode;
}

export interface HclBody {
  attributes: Map<string, HclAttribute>;
  blocks: HclBlock[];
}

export interface HclBlock extends HclBody {
  type: string;
  labels: string[];
  node: HclNode;
}

export interface HclFile extends HclBody {
  path: string;
  text: string;
}

const READ_AT_ONCE = 4_096;

let parser: Promise<Parser> | undefined;

async function createParser(): Promise<Parser> {
  await Parser.init({ locateFile: () => distFile("web-tree-sitter.wasm") });
  return new Parser().setLanguage(await Language.load(readFileSync(distFile("tree-sitter-hcl.wasm"))));
}

/** Load this module on demand: the parser is large. */
export async function parseHcl(path: string, text: string = readFileSync(path, "utf8")): Promise<HclFile> {
  parser ??= createParser();
  // The grammar lacks numbers such as 1e3. It parses as many digits in their place, and nodes then read the real text.
  let source = text.replace(/(?<![\w.])\d+[eE][+-]?\d+(?![\w-])/g, (number) => "0".repeat(number.length));
  const root = (await parser).parse((offset) => source.slice(offset, offset + READ_AT_ONCE))?.rootNode as HclNode;
  source = text;
  const faults = [...(root.hasError ? [firstFault(root)] : []), ...toleratedFaults(root)];
  if (faults.length > 0) {
    throw new ShipError({
      code: "hcl-invalid",
      message: `${displayPath(path)}:${Math.min(...faults.map(lineOf))}: this is not valid HCL`,
      fix: "correct it; terraform validate explains the fault",
    });
  }
  return { path, text, ...readBody(root) };
}

export function lineOf(node: HclNode): number {
  return node.startPosition.row + 1;
}

function firstFault(node: HclNode): HclNode {
  const faulty = node.children.find((child) => child.hasError || child.isMissing);
  return faulty ? firstFault(faulty) : node;
}

/** What the grammar accepts and Terraform does not: a string that runs over its line, and an argument set twice. */
function toleratedFaults(root: HclNode): HclNode[] {
  const openStrings = root.descendantsOfType("quoted_template_start").filter(({ nextSibling }) => {
    return nextSibling?.type === "template_literal" && nextSibling.text.includes("\n");
  });
  const repeats = root.descendantsOfType("body").flatMap(({ namedChildren }) => {
    const names = namedChildren.map((node) => (node.type === "attribute" ? node.firstChild?.text : undefined));
    return namedChildren.filter((_, index) => names[index] !== undefined && names.indexOf(names[index]) < index);
  });
  return [...openStrings, ...repeats];
}

function readBody(parent: HclNode): HclBody {
  const body: HclBody = { attributes: new Map(), blocks: [] };
  for (const node of parent.namedChildren.find(({ type }) => type === "body")?.namedChildren ?? []) {
    const [name = "", ...labels] = node.namedChildren
      .filter(({ type }) => type === "identifier" || type === "string_lit")
      .map(({ text }) => text.replace(/^"|"$/g, ""));
    if (node.type === "block") body.blocks.push({ type: name, labels, node, ...readBody(node) });
    const value = node.type === "attribute" && node.namedChildren.find(({ type }) => type === "expression");
    if (value) body.attributes.set(name, { name, node, value });
  }
  return body;
}
