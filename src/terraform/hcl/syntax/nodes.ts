import type { HclBlock, HclBody, HclNode } from "./parse.ts";

/** `data.archive_file.api[0].output_path`, wherever it stands in an expression. */
export interface Reference {
  /** Without the indexes: data, archive_file, api, output_path. */
  names: string[];
  /** The first name. */
  node: HclNode;
  end: number;
  hasSplat: boolean;
}

export const STEPS: ReadonlySet<string> = new Set(["get_attr", "index", "splat"]);

export function childrenOf(node: HclNode | undefined, wanted: string): HclNode[] {
  return node?.namedChildren.filter(({ type }) => type === wanted) ?? [];
}

export function expressionsOf(node: HclNode | undefined): HclNode[] {
  return childrenOf(node, "expression");
}

export function childOf(node: HclNode | undefined, wanted: string): HclNode | undefined {
  return childrenOf(node, wanted)[0];
}

/** The items of a list that is written out. */
export function itemsOf(expression: HclNode | undefined): HclNode[] {
  return expressionsOf(childOf(childOf(expression, "collection_value"), "tuple"));
}

export function referencesIn(parent: HclNode): Reference[] {
  return parent.descendantsOfType("variable_expr").map((node) => {
    const reference = { names: [node.text], node, end: node.endIndex, hasSplat: false };
    for (let step = node.nextSibling; step && STEPS.has(step.type); step = step.nextSibling) {
      const attributes = step.type === "splat" ? (step.firstNamedChild?.namedChildren ?? []) : [step];
      for (const attribute of attributes) {
        if (attribute.type === "get_attr") reference.names.push(attribute.text.slice(1).trim());
      }
      reference.hasSplat ||= step.type === "splat";
      reference.end = step.endIndex;
    }
    if (isResourcePrefix(node)) reference.names.shift();
    return reference;
  });
}

/** `resource.aws_s3_object.code` is the long form of `aws_s3_object.code`, unless a loop has a variable of that name. */
export function isResourcePrefix(node: HclNode): boolean {
  if (node.type !== "variable_expr" || node.text !== "resource" || node.nextSibling?.type !== "get_attr") return false;
  for (let outer = node.parent; outer; outer = outer.parent) {
    const loop = childOf(outer, "for_intro") ?? childOf(outer, "template_for_start");
    const isIterator = outer.type === "block" && /^dynamic\s+"resource"/.test(outer.text);
    if (isIterator || childrenOf(loop, "identifier").some(({ text }) => text === "resource")) return false;
  }
  return true;
}

/** The address of what a reference names: `var.x`, `local.x`, `module.x`, `aws_s3_object.x`, `data.archive_file.x`. */
export function targetOf({ names }: Reference): string {
  return names.slice(0, names[0] === "data" ? 3 : 2).join(".");
}

export function blocksOf(body: HclBody, wanted: string): HclBlock[] {
  return body.blocks.filter(({ type }) => type === wanted);
}

/** Writes JSON data as HCL whose strings hold no template. */
export function hclLiteral(data: unknown): string {
  return JSON.stringify(data).replace(/([$%])\{/g, "$1$1{");
}

export function hclKey(text: string): string {
  return /^[A-Za-z_][\w-]*$/.test(text) && !/^(for|null|true|false)$/.test(text) ? text : hclLiteral(text);
}
