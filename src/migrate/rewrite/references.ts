import { ShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files/paths.ts";
import { referencesIn, targetOf } from "../../terraform/hcl/syntax/nodes.ts";
import { type HclFile, parseHcl } from "../../terraform/hcl/syntax/parse.ts";
import { addressOf, type Module } from "../read/modules.ts";

/** The last check before anything is written: nothing that stays may refer to something that was removed. */
export async function refuseBrokenReferences(
  modules: readonly Module[],
  edited: ReadonlyMap<HclFile, string>,
): Promise<void> {
  for (const { files, declared, locals } of modules.filter(({ files }) => files.some((file) => edited.has(file)))) {
    const after = await Promise.all(
      files.map((file) => (edited.has(file) ? parseHcl(file.path, edited.get(file)) : file)),
    );
    const removed = new Set([...declared.keys(), ...[...locals.keys()].map((name) => `local.${name}`)]);
    for (const block of after.flatMap(({ blocks }) => blocks)) {
      removed.delete(addressOf(block));
      if (block.type === "locals") for (const name of block.attributes.keys()) removed.delete(`local.${name}`);
    }
    for (const { path, blocks } of after) {
      const references = blocks
        .filter(({ type }) => type !== "moved" && type !== "removed")
        .flatMap(({ node }) => referencesIn(node));
      const broken = references.map(targetOf).find((target) => removed.has(target));
      if (broken === undefined) continue;
      throw new ShipError({
        code: "rewrite-failed",
        message: `the edits would remove ${broken}, which ${displayPath(path)} still needs, so nothing was written`,
        fix: "edit that function by hand, as docs/guides/migrate.md shows, and run init again",
      });
    }
  }
}
