/** For each name, the shortest chain of others that leads to it. `starts` are by default those that none requires. */
export function waysThrough(
  requires: ReadonlyMap<string, readonly string[]>,
  starts: readonly string[] = unrequired(requires),
): Map<string, string[]> {
  const ways = new Map(starts.map((name): [string, string[]] => [name, []]));
  for (const [name, way] of ways) {
    for (const next of requires.get(name) ?? []) if (!ways.has(next)) ways.set(next, [...way, name]);
  }
  return ways;
}

function unrequired(requires: ReadonlyMap<string, readonly string[]>): string[] {
  const required = new Set([...requires.values()].flat());
  return [...requires.keys()].filter((name) => !required.has(name)).sort();
}
