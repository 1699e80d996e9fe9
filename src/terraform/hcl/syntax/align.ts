import { codeOf, ShipError } from "../../../system/errors.ts";
import { displayPath } from "../../../system/files/paths.ts";
import { type HclAttribute, type HclBlock, type HclFile, parseHcl } from "./parse.ts";

interface Padding {
  start: number;
  end: number;
  width: number;
}

/**
 * Lines up the equals signs of each block that an edit changed, as `terraform fmt` would, if they were lined up
 * before. So a repository that passed `terraform fmt -check` still does, and any other keeps its own layout.
 */
export async function realign(before: HclFile, text: string): Promise<string> {
  const after = await parseHcl(before.path, text).catch((error: unknown) => {
    if (codeOf(error) !== "hcl-invalid") throw error;
    throw new ShipError({
      code: "rewrite-failed",
      message: `the edits to ${displayPath(before.path)} would not be valid HCL, so nothing was written`,
      fix: "run terraform fmt on the file and try again, or edit it by hand as docs/guides/migrate.md shows",
    });
  });
  const untouched = new Set(before.blocks.map(({ node }) => node.text));
  const unaligned = new Set(before.blocks.filter((block) => misalignments(block).length > 0).map(headerOf));
  const paddings = after.blocks
    .filter((block) => !untouched.has(block.node.text) && !unaligned.has(headerOf(block)))
    .flatMap(misalignments);
  return paddings.reduceRight(
    (result, { start, end, width }) => result.slice(0, start) + " ".repeat(width) + result.slice(end),
    text,
  );
}

function headerOf({ type, labels }: HclBlock): string {
  return [type, ...labels].join(" ");
}

function misalignments(block: HclBlock): Padding[] {
  return runsOf(block).flatMap((run) => {
    const column = Math.max(...run.map(({ name }) => name.length)) + 1;
    return run.flatMap(({ name, node }) => {
      const start = node.startIndex + name.length;
      const gap = /^[ \t]*/.exec(node.text.slice(name.length))?.[0].length ?? 0;
      const width = column - name.length;
      return gap === width ? [] : [{ start, end: start + gap, width }];
    });
  });
}

/** Attributes on neighbouring lines. One whose brackets span lines stands alone. */
function runsOf(block: HclBlock): HclAttribute[][] {
  const standsAlone = ({ node, value }: HclAttribute): boolean =>
    node.endPosition.row > node.startPosition.row && !value.text.startsWith("<<");
  const runs: HclAttribute[][] = [];
  for (const attribute of block.attributes.values()) {
    const previous = runs.at(-1)?.at(-1);
    const follows = previous && previous.node.endPosition.row + 1 === attribute.node.startPosition.row;
    if (follows && !standsAlone(previous) && !standsAlone(attribute)) runs.at(-1)?.push(attribute);
    else runs.push([attribute]);
  }
  return runs;
}
