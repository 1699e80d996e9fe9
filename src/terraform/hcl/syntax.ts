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

/** A node's children, without comments. */
export function partsOf(node: HclNode): HclNode[] {
  return node.children.filter(({ type }) => type !== "comment");
}

export function expressionsOf(node: HclNode | undefined): HclNode[] {
  return node?.namedChildren.filter(({ type }) => type === "expression") ?? [];
}

export function childOf(node: HclNode | undefined, wanted: string): HclNode | undefined {
  return node?.namedChildren.find(({ type }) => type === wanted);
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
    return reference;
  });
}

/** The address of what a reference names: `var.x`, `local.x`, `module.x`, `aws_s3_object.x`, `data.archive_file.x`. */
export function targetOf({ names }: Reference): string {
  return names.slice(0, names[0] === "data" ? 3 : 2).join(".");
}

export function blocksOf(body: HclBody, wanted: string): HclBlock[] {
  return body.blocks.filter(({ type }) => type === wanted);
}

/** Makes `text` an HCL string that holds no template. */
export function hclString(text: string): string {
  return JSON.stringify(text).replace(/([$%])\{/g, "$1$1{");
}

export function hclKey(text: string): string {
  return /^[A-Za-z_][\w-]*$/.test(text) && !/^(for|null|true|false)$/.test(text) ? text : hclString(text);
}
