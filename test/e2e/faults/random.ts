import { createHash } from "node:crypto";

export function seeded(seed) {
  let drawn = 0;
  const bytes = (length) => createHash("shake256", { outputLength: length }).update(`${seed} ${drawn++}`).digest();
  const below = (limit) => bytes(4).readUInt32LE() % limit;
  const shuffle = (items) =>
    items
      .map((item) => [below(1e9), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item);
  return { bytes, below, shuffle, pick: (items) => items[below(items.length)] };
}
