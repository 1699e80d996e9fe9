import type { FileChanges } from "../../index.ts";
import { compareText, plural } from "../../system/text.ts";

export interface ChangeLine {
  sign: "+" | "~" | "-";
  /** A user's path: not yet safe to print. */
  text: string;
}

interface Change {
  sign: ChangeLine["sign"];
  path: string;
}

const MAX_LINES = 12;
const WORDS = { "+": "added", "~": "modified", "-": "removed" } as const;

/** A line for each file; or, when they are many, for each folder, at the greatest depth that stays short. */
export function summariseChanges(
  { added, modified, removed }: FileChanges,
  lineEndsOnly: readonly string[] = [],
): ChangeLine[] {
  const signed = (sign: Change["sign"], paths: readonly string[]): Change[] => paths.map((path) => ({ sign, path }));
  const changes = [...signed("+", added), ...signed("~", modified), ...signed("-", removed)].sort((a, b) =>
    compareText(a.path, b.path),
  );

  let groups = groupAt(changes, changes.length <= MAX_LINES ? Number.POSITIVE_INFINITY : 1);
  for (let depth = 2; groups.size < changes.length && depth <= 8; depth++) {
    const finer = groupAt(changes, depth);
    if (finer.size > MAX_LINES) break;
    groups = finer;
  }
  const lineEnds = new Set(lineEndsOnly);
  const lines = [...groups].slice(0, MAX_LINES).map(([folder, members]) => describe(folder, members, lineEnds));
  const rest = [...groups.values()].slice(MAX_LINES).flat();
  return rest.length > 0 ? [...lines, { sign: "~", text: `and ${plural(rest.length, "more file")}` }] : lines;
}

function groupAt(changes: readonly Change[], depth: number): Map<string, Change[]> {
  const groups = new Map<string, Change[]>();
  for (const change of changes) {
    const parts = change.path.split("/");
    const key = parts.length > depth ? `${parts.slice(0, depth).join("/")}/` : change.path;
    const members = groups.get(key);
    if (members) members.push(change);
    else groups.set(key, [change]);
  }
  return groups;
}

function describe(folder: string, members: readonly Change[], lineEnds: ReadonlySet<string>): ChangeLine {
  const [first] = members as [Change];
  const note = members.every(({ path }) => lineEnds.has(path)) ? " (only line ends differ)" : "";
  if (members.length === 1) return { sign: first.sign, text: first.path + note };
  const counts = Object.entries(WORDS).flatMap(([sign, word]) => {
    const count = members.filter((member) => member.sign === sign).length;
    return count > 0 ? `${count} ${word}` : [];
  });
  return { sign: counts.length === 1 ? first.sign : "~", text: `${folder}  ${counts.join(", ")}${note}` };
}
