// A package with `traffic` needs published versions, and an alias that Terraform creates and then leaves alone.

import { plain, symbolOf } from "../../terraform/hcl/evaluate/values.ts";
import type { HclAttribute } from "../../terraform/hcl/syntax/parse.ts";
import { ALIAS, FUNCTION } from "../../terraform/resource.ts";
import type { Config } from "../../workspace/schema.ts";
import { type Note, noteAt } from "../notes.ts";
import type { Instance } from "../read/instance.ts";
import { isSetTo } from "../read/kinds.ts";
import type { Block } from "../read/modules.ts";
import type { Edits } from "./edits.ts";
import type { Locks } from "./locks.ts";

const IGNORED = ["function_version", "routing_config"];
const IGNORE_CHANGES = `ignore_changes = [${IGNORED.join(", ")}]`;
const BY_HAND = "publish versions, and add the alias as docs/guides/release.md shows";

interface Code {
  instances: readonly Instance[];
  locks: Locks;
  edits: Edits;
}

/** `functions` has the packages of each function. Returns what the user must still do. */
export function prepareTraffic(functions: readonly [Instance, string[]][], config: Config, code: Code): Note[] {
  const { instances, locks, edits } = code;
  const notes: Note[] = [];
  const done = new Set<string>();
  const once = ({ file, address }: Block, what: string, edit: () => void): void => {
    const key = `${file.path} ${address} ${what}`;
    if (!done.has(key)) edit();
    done.add(key);
  };
  for (const [lambda, packages] of functions) {
    const { block } = lambda;
    const name = packages.map((one) => config.packages[one]?.traffic?.alias).find(Boolean);
    if (name === undefined) continue;
    const anchor = block.attributes.get("function_name");
    const alias = instances.find((one) => isAliasOf(one, lambda, name));
    if (block.kind !== FUNCTION || anchor === undefined || locks.of(block) || (alias && locks.of(alias.block))) {
      notes.push(noteAt(block, undefined, "its package has traffic, which init cannot set up here", BY_HAND));
      continue;
    }
    if (!isSetTo(lambda, "publish", true))
      once(block, "publish", () => edits.in(block.file).set(block, new Map([["publish", "true"]]), anchor));
    if (alias) once(alias.block, "ignore", () => ignoreMoves(alias.block, edits));
    else {
      once(block, `alias ${name}`, () => edits.in(block.file).addAfter(block.node, aliasOf(block, name)));
      const reason = `it gets the alias ${name}, and only requests to that are shifted`;
      notes.push(noteAt(block, undefined, reason, "point its triggers and permissions at the alias"));
    }
  }
  return notes;
}

function isAliasOf(alias: Instance, lambda: Instance, name: string): boolean {
  if (alias.block.kind !== ALIAS || alias.block.type !== "resource") return false;
  const given = plain(alias.argument("name") ?? null);
  const named = symbolOf(alias.argument("function_name") ?? null);
  const isIts = named === symbolOf(lambda.argument("function_name") ?? null) || named.startsWith(`<${lambda.address}.`);
  // A name that is not known may be this one, and a second alias of that name could not be created.
  return (
    (isIts || alias.block.attributes.get("for_each")?.value.text === lambda.block.address) &&
    (given === name || typeof given !== "string")
  );
}

function ignoreMoves(alias: Block, edits: Edits): void {
  const editor = edits.in(alias.file);
  const lifecycle = alias.blocks.find(({ type }) => type === "lifecycle");
  const list: HclAttribute | undefined = lifecycle?.attributes.get("ignore_changes");
  if (lifecycle === undefined) editor.addBlock(alias, `lifecycle {\n  ${IGNORE_CHANGES}\n}`);
  else if (list === undefined) {
    const body = lifecycle.node.text.replace(/^[^{]*\{|\}$/g, "").trim();
    editor.replace(
      lifecycle.node.startIndex,
      lifecycle.node.endIndex,
      `lifecycle {\n    ${[IGNORE_CHANGES, body].filter(Boolean).join("\n    ")}\n  }`,
    );
  } else if (list.value.text !== "all") {
    const present = list.value.descendantsOfType("expression").map(({ text }) => text.replaceAll('"', ""));
    const lacking = IGNORED.filter((name) => !present.includes(name));
    const rest = /^\[\s*\]$/.test(list.value.text) ? "" : ", ";
    if (lacking.length > 0)
      editor.replace(list.value.startIndex + 1, list.value.startIndex + 1, lacking.join(", ") + rest);
  }
}

function aliasOf({ address, name: own, attributes }: Block, name: string): string {
  const [repetition, lambda] = attributes.has("for_each")
    ? [`  for_each = ${address}\n\n`, "each.value"]
    : attributes.has("count")
      ? [`  count = length(${address})\n\n`, `${address}[count.index]`]
      : ["", address];
  const provider = attributes.get("provider")?.value.text;
  return [
    `resource "${ALIAS}" "${own}_${name}" {`,
    `${repetition}  name             = "${name}"`,
    ...(provider ? [`  provider         = ${provider}`] : []),
    ...(attributes.has("region") ? [`  region           = ${lambda}.region`] : []),
    `  function_name    = ${lambda}.function_name`,
    `  function_version = ${lambda}.version`,
    "",
    "  lifecycle {",
    `    ${IGNORE_CHANGES}`,
    "  }",
    "}",
  ].join("\n");
}
