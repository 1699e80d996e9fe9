// References to an old zip that can read the package's artifact instead.

import { isFile } from "../../system/files/lookup.ts";
import { readIfExists } from "../../system/files/read.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { projectFiles } from "../packages/makers.ts";
import { isArchive, isUpload } from "../read/kinds.ts";
import type { Block } from "../read/modules.ts";
import type { NamedUse } from "./consumers.ts";
import type { Mention } from "./mentions.ts";
import type { Want } from "./wiring.ts";

export interface Redirect {
  /** The one package that the reference stands for in each instance of its module. */
  wants: Want[];
  field: string;
  /** Whether the field has the same meaning and form as the attribute that it replaces. */
  isExact: boolean;
}

const OF_ARCHIVE = new Map([
  ["output_path", "filename"],
  ...["md5", "sha", "sha256", "sha512", "base64sha512"].map((hash) => [`output_${hash}`, "source_code_hash"] as const),
]);
const OF_UPLOAD = new Map([
  ["bucket", "s3_bucket"],
  ["key", "s3_key"],
  ["id", "s3_key"],
  ["version_id", "s3_object_version"],
]);

export function findRedirects(mentions: readonly Mention[], moved: readonly NamedUse[]): Map<Mention, Redirect> {
  const redirects = new Map<Mention, Redirect>();
  for (const mention of mentions) {
    const { reference, module, target } = mention;
    const block = module.declared.get(target);
    if (!block || !reference || reference.hasSplat) continue;
    const wants = wantsOf(block, moved);
    if (wants === undefined) continue;
    const attribute = reference.names.at(-1) ?? "";
    const similar = (isArchive(block) ? OF_ARCHIVE : isUpload(block) ? OF_UPLOAD : undefined)?.get(attribute);
    if (attribute === "output_base64sha256")
      redirects.set(mention, { wants, field: "source_code_hash", isExact: true });
    else if (similar && isOnlyShown(mention, mentions))
      redirects.set(mention, { wants, field: similar, isExact: false });
  }
  return redirects;
}

function wantsOf(block: Block, moved: readonly NamedUse[]): Want[] | undefined {
  const uses = moved.flatMap(({ producer, between, name }) =>
    [producer, ...between].filter((one) => one.block === block).map((instance) => ({ instance, name, producer })),
  );
  const wants = uses.map(({ instance, name, producer }) => ({ scope: instance.scope, key: undefined, name, producer }));
  const isClear = wants.every((a) => wants.every((b) => a.scope !== b.scope || a.name === b.name));
  // Behind a count, the reference may stand in a try() that expects it to fail.
  const isSingle = uses.every(({ instance }) => !instance.isOff && instance.key === undefined);
  return wants.length > 0 && isClear && isSingle ? wants : undefined;
}

/** Whether a reference is all that an output holds, and that output is there only for people to look at. */
function isOnlyShown({ from, node, reference }: Mention, mentions: readonly Mention[]): boolean {
  const value = from.type === "output" ? from.attributes.get("value")?.value : undefined;
  if (value?.startIndex !== node.startIndex || value.endIndex !== reference?.end) return false;
  if (from.module.calls.length === 0) return !isReadInRepository(from);
  return mentions
    .filter(({ module, target }) => module === from.module && target === from.address)
    .every((one) => one.reference?.names.at(-1) === from.name && isOnlyShown(one, mentions));
}

/** By a script, a pipeline, a Terragrunt dependency or a remote state. */
function isReadInRepository({ name, module }: Block): boolean {
  return projectFiles(findRepositoryRoot(module.dir) ?? module.dir)
    .filter((path) => !/\.(md|tfstate|backup|zip|jar)$/.test(path) && isFile(path))
    .some((path) => {
      const content = readIfExists(path);
      return content?.includes(name) && (!/\.(tf|tofu)$/.test(path) || content.includes(".outputs"));
    });
}
