// Tells which packages a block already reads from `var.lambda_artifacts`.

import { isInvalid } from "../../terraform/hcl/evaluate/unknowns.ts";
import { plain, symbolOf, type Value } from "../../terraform/hcl/evaluate/values.ts";
import type { Instance } from "../read/instance.ts";

export const ARTIFACT_FIELDS = ["filename", "s3_bucket", "s3_key", "s3_object_version", "source_code_hash"] as const;

const MARK = "lambda-ship artifact ";

/** A value for `var.lambda_artifacts` that shows, wherever it arrives, which package was read. */
export function markedArtifacts(names: readonly string[]): Value {
  const fields = [...ARTIFACT_FIELDS, "image_uri"];
  return new Map(names.map((name) => [name, new Map(fields.map((field) => [field, MARK + name]))]));
}

export function packagesIn(value: Value): string[] {
  // A failed look-up has the whole variable in its symbol.
  if ([value].flat().some((one) => isInvalid(plain(one)))) return [];
  return [
    ...new Set([...symbolOf(value).matchAll(new RegExp(`${MARK}([\\w-]+)`, "g"))].map(([, name]) => name as string)),
  ];
}

/** Also true for a package that the config lacks, whose name then cannot be told. */
export function namesVariable(instance: Instance, argument: string): boolean {
  const text = instance.block.attributes.get(argument)?.value.text ?? "";
  const symbol = symbolOf(instance.argument(argument) ?? null);
  return `${text} ${symbol}`.includes("var.lambda_artifacts") || symbol.includes(MARK);
}

/** Whether a function takes both its code and its hash from one entry of `var.lambda_artifacts`. */
export function isWired(consumer: Instance): boolean {
  const [hash, ...code] = ["source_code_hash", "filename", "s3_key"].map((name) => plain(consumer.given(name) ?? null));
  return typeof hash === "string" && hash.startsWith(MARK) && code.includes(hash);
}

/** Whether a function that is deployed reads an entry which `var.lambda_artifacts`, or a table of its names, lacks. */
export function lacksPackage(consumer: Instance): boolean {
  const isLive = ({ isOff, scope: { call } }: Instance): boolean => !isOff && (call === undefined || isLive(call));
  const values = [...consumer.block.attributes.keys()]
    .filter((name) => /^(filename|s3_key|image_uri|local_existing_package)$/.test(name))
    .map((name) => plain(consumer.argument(name) ?? null));
  return isLive(consumer) && values.some(isInvalid);
}
