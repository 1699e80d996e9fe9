// The runtimes and architectures that a root module spells out for the functions of our packages.

import { readFileSync } from "node:fs";
import { codeOf } from "../system/errors.ts";
import { decodeText } from "../system/files/read.ts";
import { terraformFilesIn } from "./files.ts";
import type { HclBlock } from "./hcl/syntax/parse.ts";
import { FUNCTION } from "./resource.ts";

export interface DeclaredTarget {
  address: string;
  /** Undefined for a block that makes a function of every package. */
  package: string | undefined;
  /** Each is undefined unless it is a literal. */
  runtime: string | undefined;
  architecture: string | undefined;
}

const NAMED_ARTIFACT = /^var\.lambda_artifacts(?:\["([\w-]+)"\]|\.([\w-]+))\.(?:s3_key|filename|image_uri)$/;
const EACH_ARTIFACT = /^each\.value\.(?:s3_key|filename|image_uri)$/;

/** The texts of the module's own files. None if an override file, or one for OpenTofu alone, may change their meaning. */
export function readModuleTexts(dir: string): string[] {
  const names = terraformFilesIn(dir);
  if (names.some((name) => /(^|_)override\.|\.tofu(\.json)?$/.test(name))) return [];
  return names.filter((name) => name.endsWith(".tf")).map((name) => decodeText(readFileSync(`${dir}/${name}`)));
}

/** Loads the parser. What it cannot be sure of is left to `check`, which has a plan. */
export async function findDeclaredTargets(texts: readonly string[]): Promise<DeclaredTarget[]> {
  const { parseHcl } = await import("./hcl/syntax/parse.ts");
  const blocks: HclBlock[] = [];
  for (const text of texts.filter((one) => one.includes(FUNCTION))) {
    try {
      blocks.push(...(await parseHcl("module", text)).blocks);
    } catch (error) {
      if (codeOf(error) !== "hcl-invalid") throw error;
    }
  }
  return blocks.filter(({ type, labels }) => type === "resource" && labels[0] === FUNCTION).flatMap(toTarget);
}

function toTarget({ labels, attributes, blocks }: HclBlock): DeclaredTarget[] {
  const textOf = (name: string): string | undefined => attributes.get(name)?.value.text;
  const places = ["s3_key", "filename", "image_uri"].flatMap((name) => textOf(name) ?? []);
  const [, quoted, dotted] = places.map((text) => NAMED_ARTIFACT.exec(text)).find(Boolean) ?? [];
  const isForAll = textOf("for_each") === "var.lambda_artifacts" && places.some((text) => EACH_ARTIFACT.test(text));
  // With count or for_each, this stack may have no such function.
  const isNamed = (quoted ?? dotted) !== undefined && !attributes.has("count") && !attributes.has("for_each");
  const ignored = blocks.find(({ type }) => type === "lifecycle")?.attributes.get("ignore_changes")?.value.text ?? "";
  if (!(isForAll || isNamed) || /\b(all|runtime|architectures)\b/.test(ignored)) return [];
  return [
    {
      address: labels.join("."),
      package: quoted ?? dotted,
      runtime: /^"([\w.]+)"$/.exec(textOf("runtime") ?? "")?.[1],
      architecture: /^\[\s*"(\w+)"\s*,?\s*\]$/.exec(textOf("architectures") ?? '["x86_64"]')?.[1],
    },
  ];
}
